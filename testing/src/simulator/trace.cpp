#include "testing/src/simulator/trace.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>

#include <fmt/core.h>

#include <weir/text.hpp>

#include "protocol/src/compression/checksum.hpp"

namespace weir::testing {

std::string in_seconds(client::Duration duration) {
  const std::int64_t millis = std::chrono::ceil<client::Millis>(duration).count();
  return fmt::format("{}.{:03} s", millis / 1000, millis % 1000);
}

void Trace::tell(std::string_view text) { text_ += story_.emplace_back(line_of(text)); }

void Trace::record(std::string_view text) { text_ += line_of(text); }

void Trace::digest(std::string_view bytes) {
  constexpr std::uint64_t prime = 0x100000001b3;
  digest_ = (digest_ ^ protocol::crc32c(bytes)) * prime;
  digest_ = (digest_ ^ static_cast<std::uint64_t>(scheduler_.now().time_since_epoch().count())) * prime;
}

std::string Trace::text() const { return fmt::format("seed {}\n{}digest {:016x}\n", seed_, text_, digest_); }

std::string Trace::explain(std::string_view reason) const {
  constexpr std::size_t most_lines = 40;
  const std::size_t first = story_.size() - std::min(story_.size(), most_lines);
  std::string text = fmt::format("the simulation of seed {} failed: {}\n", seed_, reason);
  if (first > 0) text += fmt::format("  (the trace has {} earlier events)\n", first);
  for (std::size_t i = first; i < story_.size(); ++i) text += story_[i];
  return text + line_of("the simulation fails");
}

std::string Trace::line_of(std::string_view text) const {
  return fmt::format("{:>11}  {}\n", in_seconds(scheduler_.now() - start_), printable(text));
}

}  // namespace weir::testing
