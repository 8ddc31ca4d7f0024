#include "tools/benchmarks/payload.hpp"

#include <array>
#include <fstream>
#include <iterator>

namespace weir::bench {

std::string_view Payloads::next_key() {
  key_.clear();
  for (std::uint64_t bits = random_(); key_.size() < key_size; bits >>= 4) key_ += "0123456789abcdef"[bits & 15];
  return key_;
}

std::string_view Payloads::next_value() {
  value_.clear();
  while (value_.size() < value_size_) append_event();
  return std::string_view(value_).substr(0, value_size_);
}

void Payloads::append_event() {
  static constexpr std::array symbols{"ALDER", "BIRCH", "CEDAR", "ELM", "HAZEL", "LARCH", "OAK", "ROWAN"};
  value_.append(R"({"id":)").append(std::to_string(1'000'000'000 + events_++));
  value_.append(R"(,"symbol":")").append(symbols[random_() % symbols.size()]);
  value_.append(R"(","side":")").append(random_() % 2 == 0 ? "buy" : "sell");
  value_.append(R"(","price":)").append(std::to_string(10'000 + random_() % 90'000));
  value_.append(R"(,"quantity":)").append(std::to_string(1 + random_() % 1'000));
  value_.append(R"(,"account":"A-)").append(std::to_string(random_() % 100'000)).append(R"("})");
}

PayloadFile::PayloadFile(const Job& job) : value_size_(job.value_size) {
  std::ifstream file(job.payloads, std::ios::binary);
  bytes_.assign(std::istreambuf_iterator<char>(file), {});
  if (bytes_.empty() || bytes_.size() % (key_size + value_size_) != 0) {
    throw std::runtime_error("cannot read whole records from " + job.payloads);
  }
}

}  // namespace weir::bench
