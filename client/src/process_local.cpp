#include <new>

#include <fmt/core.h>
#include <pthread.h>

#include <weir/detail/process_local.hpp>

namespace weir::detail {

std::atomic<std::uint32_t> Birthplace::current_generation = 0;

Birthplace::Birthplace() : generation_(current_generation) {
  static const int refusal = pthread_atfork(nullptr, nullptr, [] { ++current_generation; });
  if (refusal != 0) throw std::bad_alloc();
}

Error Birthplace::absence_of(std::string_view client) {
  if (current_generation == 0) return {ErrorCode::closed, fmt::format("{} is closed: it was moved from", client)};
  return {
      ErrorCode::closed,
      fmt::format("{} is closed in this process: it was opened before fork(), or moved from; open a new one", client)};
}

}  // namespace weir::detail
