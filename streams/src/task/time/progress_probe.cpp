#include "streams/src/task/time/progress_probe.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>

#include <fmt/core.h>

namespace weir::streams {
namespace {

constexpr std::chrono::seconds long_quiet{20};

Error unknown_progress(const Error& cause) { return cause.with_context("its writers' progress is unknown"); }

}  // namespace

/// One look. The commits are read before any ends, so whatever led to a commit lies before those.
class ProgressProbe::Look {
 public:
  Look(ProgressProbe& probe, OffsetSource& source, std::int64_t number, client::Time now)
      : probe_(probe), source_(source), number_(number), now_(now) {}

  void take_in(const Offsets& committed, Timestamp latest_timestamp) {
    Positions offsets;
    for (const auto& [partition, commit] : committed) {
      const auto task = probe_.lookup_.task_of(partition);
      if (!task) continue;
      OffsetMetadata metadata = decode_offset_metadata(commit.metadata);
      if (metadata.partition_time > latest_timestamp) metadata.partition_time = no_timestamp;
      progress_.tasks[*task].add(metadata);
      Timestamp& latest = latest_read_.try_emplace(partition.topic, no_timestamp).first->second;
      latest = std::max(latest, metadata.partition_time);
      latest_anywhere_ = std::max(latest_anywhere_, latest);
      offsets[partition] = commit.offset;
    }
    committed_before_ = std::exchange(probe_.committed_, offsets);
    consumed_ = std::move(offsets);
  }

  /// The feeds that lead to this one must have been added.
  Result<void> add(const Feed& feed) {
    const auto ends = source_.ends({.names = {feed.topic}});
    if (!ends) return ends.error();
    std::map<TaskId, Positions> inputs;
    for (const Feed::Writers& writers : feed.writers) {
      const auto theirs = ends_of(writers.inputs);
      if (!theirs) return theirs.error();
      for (const auto& [partition, end] : *theirs) {
        if (is_unknown_feed(partition.topic)) return {};
        const TopicProgress* fed = progress_of(partition.topic);
        const bool is_judged = fed != nullptr && partition.partition < std::ssize(fed->ends);
        inputs[{writers.subtopology, partition.partition}][partition] =
            is_judged ? fed->ends[partition.partition] : end;
      }
    }
    if (!inputs.empty()) progress_.topics[feed.topic] = judge(feed, *ends, inputs);
    return {};
  }

  const std::optional<Error>& holdup() const { return holdup_; }

  std::shared_ptr<const ApplicationProgress> finish() && {
    return std::make_shared<const ApplicationProgress>(std::move(progress_));
  }

 private:
  bool is_unknown_feed(const std::string& topic) const {
    return !progress_.topics.contains(topic) && std::ranges::count(probe_.feeds_, topic, &Feed::topic) > 0;
  }

  /// Null for an input from outside.
  const TopicProgress* progress_of(const std::string& topic) const {
    const auto found = progress_.topics.find(topic);
    return found == progress_.topics.end() ? nullptr : &found->second;
  }

  Result<Positions> ends_of(const SourceTopics& topics) {
    auto ends = source_.ends(topics);
    if (!ends) return ends;
    // Where a task seems stuck, the records that it lacks may be gone.
    std::vector<TopicPartition> stuck;
    for (const auto& [partition, end] : *ends) {
      const std::int64_t offset = consumed_[partition];
      if (offset < end && offset == committed_before_[partition]) stuck.push_back(partition);
    }
    if (stuck.empty()) return ends;
    const auto beginnings = source_.beginnings(stuck);
    if (!beginnings) return beginnings.error();
    for (const auto& [partition, first] : *beginnings) consumed_[partition] = std::max(consumed_[partition], first);
    return ends;
  }

  std::optional<Timestamp> fact(TaskId task, TimeFact fact, const Feed& feed) {
    return progress_.tasks[task].find(fact, sink_clock_name(feed.topic));
  }

  TopicProgress judge(const Feed& feed, const Positions& ends, const std::map<TaskId, Positions>& inputs) {
    TopicProgress topic{.quiet_until = detail::end_of_time,
                        .held = detail::end_of_time,
                        .caught_up_as_of = number_,
                        .is_ordered = inputs.size() == 1 && feed.writers.size() == 1 && feed.writers[0].keeps_order};
    Mark now{.latest_written = latest_read_.try_emplace(feed.topic, no_timestamp).first->second, .as_of = number_};
    for (const std::int64_t end : std::views::values(ends)) now.written += topic.ends.emplace_back(end);
    for (const TaskId task : std::views::keys(inputs)) {
      now.latest_written = std::max(now.latest_written, fact(task, TimeFact::clock, feed).value_or(no_timestamp));
    }
    now.quiet_until = std::max(latest_anywhere_, now.latest_written);

    for (const auto& [task, its_ends] : inputs) {
      Mark mark = now;
      mark.ends = its_ends;
      for (const TopicPartition& partition : std::views::keys(its_ends)) {
        const TopicProgress* input = progress_of(partition.topic);
        if (input == nullptr) continue;
        mark.quiet_until = std::min(mark.quiet_until, input->quiet_until);
        mark.as_of = std::min(mark.as_of, input->caught_up_as_of);
        topic.held = std::min(topic.held, input->held);
        topic.is_ordered = topic.is_ordered && input->is_ordered && its_ends.size() == 1;
      }
      Writer& writer = probe_.writers_[{feed.topic, task}];
      follow(writer, fact(task, TimeFact::clock, feed).value_or(no_timestamp), std::move(mark));
      const Timestamp held = fact(task, TimeFact::held, feed).value_or(detail::end_of_time);
      topic.quiet_until = std::min(topic.quiet_until, std::max(writer.time, std::min(held, if_quiet(writer, now))));
      topic.held = std::min(topic.held, held);
      if (held < std::min(if_quiet(writer, now), now.latest_written) && is_long_quiet(writer)) blame(task, feed);
      topic.caught_up_as_of = std::min(topic.caught_up_as_of, writer.reached ? writer.reached->as_of : 0);
    }
    topic.passed = std::min(topic.quiet_until, now.latest_written);
    return topic;
  }

  bool is_long_quiet(const Writer& writer) const { return writer.moved_at && now_ - *writer.moved_at >= long_quiet; }

  void blame(TaskId task, const Feed& feed) {
    holdup_ = Error(ErrorCode::timed_out,
                    fmt::format("task {} gets no records, and so never releases the results that it holds for {}; give "
                                "the suppression, final results or join before that topic an idle_timeout",
                                to_string(task), feed.topic));
  }

  void follow(Writer& writer, Timestamp time, Mark mark) {
    if (std::exchange(writer.time, time) != time) writer.moved_at = now_;
    if (has_reached(mark, mark)) {
      writer.reached = std::move(mark);
      writer.ahead.reset();
    } else if (!writer.ahead) {
      writer.ahead = std::move(mark);
    } else if (has_reached(*writer.ahead, mark)) {
      writer.reached = std::exchange(writer.ahead, std::move(mark));
    }
  }

  /// An input that is gone by now is not waited for.
  bool has_reached(const Mark& mark, const Mark& now) {
    return std::ranges::all_of(mark.ends, [&](const auto& input) {
      return consumed_[input.first] >= input.second || !now.ends.contains(input.first);
    });
  }

  /// How late a writer counts as, beyond its own time.
  Timestamp if_quiet(const Writer& writer, const Mark& now) const {
    if (!writer.reached) return no_timestamp;
    if (writer.moved_at && now_ < client::after(*writer.moved_at, probe_.quiet_after_)) return no_timestamp;
    const Mark& mark = *writer.reached;
    // Of what the others have written since, it may have its share still to come.
    return mark.written == now.written ? mark.quiet_until : std::min(mark.quiet_until, mark.latest_written);
  }

  ProgressProbe& probe_;
  OffsetSource& source_;
  std::int64_t number_;
  client::Time now_;
  ApplicationProgress progress_;
  std::optional<Error> holdup_;
  Positions committed_before_;
  Positions consumed_;
  /// The highest timestamps that tasks have committed, by topic and over all.
  std::map<std::string, Timestamp> latest_read_;
  Timestamp latest_anywhere_ = no_timestamp;
};

ProgressProbe::ProgressProbe(const Plan& plan, client::Millis quiet_after)
    : feeds_(plan.feeds), lookup_(plan.layout()), quiet_after_(quiet_after) {}

ProgressProbe::Findings ProgressProbe::look(OffsetSource& source, std::int64_t number, client::Time now,
                                            Timestamp latest_timestamp) {
  const auto committed = source.committed();
  if (!committed) return {.error = unknown_progress(committed.error())};
  Look look(*this, source, number, now);
  look.take_in(*committed, latest_timestamp);
  Findings findings;
  for (const Feed& feed : feeds_) {
    if (const auto added = look.add(feed); !added) findings.error = unknown_progress(added.error());
  }
  if (!findings.error) findings.error = look.holdup();
  findings.progress = std::move(look).finish();
  return findings;
}

}  // namespace weir::streams
