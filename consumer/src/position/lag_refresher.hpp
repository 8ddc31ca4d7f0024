#pragma once

#include <cstdint>
#include <set>
#include <utility>

#include "consumer/src/context.hpp"

namespace weir::consumer {

/// Asks the leaders where partitions end, for those who must not rely on the last fetch.
class LagRefresher {
 public:
  explicit LagRefresher(Context& context) : context_(context) {}

  /// Its lag is unknown until a question that is sent after this call has been answered.
  void refresh(AssignedPartition& partition);
  /// Sends one question for all that were named since the last call.
  void poll(client::Time now);
  /// Whether a lag has become known again since the last call.
  bool take_news() { return std::exchange(has_news_, false); }

 private:
  void take_answer(std::uint64_t question, const TopicPartition& name, const Result<ListedOffset>& end);

  Context& context_;
  std::set<TopicPartition> unasked_;
  std::uint64_t next_question_ = 1;
  bool has_news_ = false;
};

}  // namespace weir::consumer
