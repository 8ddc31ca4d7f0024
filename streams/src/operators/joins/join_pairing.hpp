#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/streams/detail/operators/stream_join.hpp>

#include "streams/src/operators/joins/join_stores.hpp"
#include "streams/src/operators/time/node_time.hpp"

namespace weir::detail {

/// It stops at the limits of the type.
std::int64_t saturated_sum(std::int64_t a, std::int64_t b);

/// How much longer than their retention a join's records are needed.
std::int64_t expiry_delay_of(const streams::JoinWindows& windows);

/// Pairs the records of one stream with those that the other has stored. The two sides share a clock.
///
/// A record has closed once time is past the end of its window by more than the grace. It is then emitted alone if it
/// is unmatched and its side is preserved.
class JoinPairing final : public streams::Processor<JoinPart, JoinPart, JoinPart, JoinPair> {
 public:
  using Arrival = streams::Record<JoinPart, JoinPart>;

  struct Spec {
    JoinKind kind = JoinKind::inner;
    JoinSide side = JoinSide::left;
    streams::JoinWindows windows;
    std::optional<std::chrono::milliseconds> idle_timeout{};
    std::string clock{};
    std::string partner_store{};
    /// Empty in an inner join.
    std::string unmatched_store{};
  };

  explicit JoinPairing(Spec spec) : spec_(std::move(spec)) {}

  void init() override;
  void close() override;

  /// Moves time on for a record, ahead of `process`. It is late if it has closed, or if it would be the partner of
  /// one that was emitted alone.
  bool is_in_time(const Arrival& record);
  void process(const Arrival& record) override;

 private:
  /// How much later than a record of `side` its partners may be.
  std::int64_t reach(JoinSide side) const;
  /// Both ends are included.
  std::pair<Timestamp, Timestamp> window_of(Timestamp time, JoinSide side) const;
  std::int64_t wait_of(JoinSide side) const { return saturated_sum(reach(side), spec_.windows.grace.count()); }
  /// Of the sides that wait, the one whose records close first.
  JoinSide sooner_side() const;
  bool is_open(Timestamp time, JoinSide side) const { return saturated_sum(time, wait_of(side)) >= clock_->time(); }

  bool reaches_one_emitted_alone(std::string_view key, Timestamp time) const;
  /// These return whether there were any.
  bool emit_pairs(const Arrival& record);
  bool emit_closed();
  Timestamp time_when_all_have_closed() const;

  Spec spec_;
  OperatorClock* clock_ = nullptr;
  JoinWindowStore* partners_ = nullptr;
  UnmatchedStore* unmatched_ = nullptr;
  std::string partner_;
};

}  // namespace weir::detail
