#include "avro/src/codec/failure.hpp"

#include <fmt/core.h>

namespace weir::avro::detail {
namespace {

/// A failure deep in a recursive value keeps the inner end of its path.
constexpr std::size_t longest_path = 300;

void prepend_step(std::string& path, const std::string& step) {
  if (!path.starts_with("...")) path.insert(0, path.size() < longest_path ? step : "...");
}

}  // namespace

void Failure::in_field(std::string_view name) {
  if (!name.empty()) prepend_step(path, fmt::format(".{}", name));
}

void Failure::in_element(std::size_t index) { prepend_step(path, fmt::format("[{}]", index)); }

std::string Failure::explain(std::string_view subject, const char* start) const {
  return fmt::format("{}{}{} {}{}", subject, path.empty() ? "" : " $", path, problem,
                     at && start ? fmt::format(" (at byte {})", at - start) : "");
}

void fail(std::string_view problem, const char* at) { throw Failure(std::string(problem), at); }

void fail_finally(std::string problem) {
  Failure failure(std::move(problem));
  failure.is_final = true;
  throw Failure(std::move(failure));
}

void fail_depth() { fail_finally(fmt::format("is more than {} levels deep", max_depth)); }

void fail_size(std::size_t limit) { fail_finally(fmt::format("is longer than the limit of {} bytes", limit)); }

void Budget::refuse() const { fail_finally(fmt::format("needs more than the limit of {} bytes of memory", limit_)); }

}  // namespace weir::avro::detail
