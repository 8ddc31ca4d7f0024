#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "testing/src/simulator/scheduler.hpp"

namespace weir::testing {

/// What has happened in a simulation. The story is the part of it that explains a failure.
class Trace {
 public:
  Trace(std::uint64_t seed, const Scheduler& scheduler) : seed_(seed), scheduler_(scheduler), start_(scheduler.now()) {}

  void tell(std::string_view text);
  /// For the trace alone.
  void record(std::string_view text);
  /// Folds bytes that were sent just now into the digest.
  void digest(std::string_view bytes);

  std::string text() const;
  /// The seed, the reason and the end of the story.
  std::string explain(std::string_view reason) const;

 private:
  std::string line_of(std::string_view text) const;

  std::uint64_t seed_;
  const Scheduler& scheduler_;
  client::Time start_;
  std::string text_;
  std::vector<std::string> story_;
  std::uint64_t digest_ = 0;
};

/// Such as "1.250 s".
std::string in_seconds(client::Duration duration);

}  // namespace weir::testing
