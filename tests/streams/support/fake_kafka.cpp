#include "tests/streams/support/fake_kafka.hpp"

#include <algorithm>
#include <condition_variable>
#include <thread>
#include <utility>

namespace weir::test {
namespace {

using namespace streams;
using Lock = std::lock_guard<std::recursive_mutex>;

Result<void> next_outcome(std::deque<Error>& errors) {
  if (errors.empty()) return {};
  Error error = errors.front();
  errors.pop_front();
  return error;
}

/// A copy of the fetched records, so that a sanitizer notices a view that outlives its poll.
struct Poll {
  std::deque<TopicPartition> partitions;
  std::deque<weir::Record> records;
  std::deque<std::vector<RecordView>> views;
  std::vector<PartitionRecords> runs;
};

Fetched fetch(FakeKafka& kafka, PartitionOffsets& positions, const std::set<TopicPartition>& paused) {
  const auto poll = std::make_shared<Poll>();
  std::size_t bytes = 0;
  for (auto& [partition, position] : positions) {
    const auto& log = kafka.logs[partition];
    if (paused.contains(partition) || kafka.withheld.contains(partition) || position >= log.end) continue;
    if (poll->records.size() == kafka.max_poll_records) break;
    auto& views = poll->views.emplace_back();
    auto next = std::ranges::lower_bound(log.records, position, {}, &weir::Record::offset);
    for (; next != log.records.end() && poll->records.size() < kafka.max_poll_records; ++next) {
      const weir::Record& copy = poll->records.emplace_back(*next);
      views.push_back({copy.topic, copy.partition, 7, copy.offset, copy.timestamp, copy.key, copy.value});
      bytes += copy.value ? copy.value->size() : 0;
    }
    position = next == log.records.end() ? log.end : next->offset;
    poll->runs.push_back({poll->partitions.emplace_back(partition), views, position, 7});
  }
  return {poll, poll->runs, {.own_bytes = bytes}};
}

class FakeConsumer final : public InputConsumer {
 public:
  FakeConsumer(FakeKafka& kafka, FakeKafka::Member& member, GroupParticipant& thread)
      : kafka_(kafka), member_(member), thread_(thread) {}

  Result<void> subscribe(std::vector<std::string> /*topics*/, RebalanceListener listener) override {
    listener_ = std::move(listener);
    return enforce_rebalance("");
  }

  Result<void> unsubscribe(const Wait& /*wait*/) override {
    const Lock lock(kafka_.mutex);
    if (auto assignment = std::exchange(member_.parting_assignment, {})) {
      thread_.on_assignment(*assignment);
      listener_.assigned({});
    }
    if (listener_.revoked) give_up(owned(), listener_.revoked);
    joining_ = false;
    return {};
  }

  Result<void> enforce_rebalance(std::string /*reason*/) override {
    const Lock lock(kafka_.mutex);
    member_.must_join = true;
    return {};
  }

  Result<Fetched> poll(const Wait& /*wait*/) override {
    std::this_thread::yield();
    const Lock lock(kafka_.mutex);
    ++member_.polls;
    if (!kafka_.hold_commits) send_held_commits();
    answer_commits();
    is_polling_ = true;
    rebalance();
    is_polling_ = false;
    if (auto outcome = next_outcome(kafka_.poll_errors); !outcome) return outcome.error();
    return fetch(kafka_, positions_, member_.paused);
  }

  Result<void> commit(const Offsets& offsets, const Wait& /*wait*/) override {
    const Lock lock(kafka_.mutex);
    send_held_commits();
    auto outcome = store(offsets);
    if (!is_polling_) answer_commits();
    return outcome;
  }

  Result<void> commit_async(const Offsets& offsets, CommitCallback callback) override {
    const Lock lock(kafka_.mutex);
    commits_.push_back({offsets, std::move(callback)});
    if (!kafka_.hold_commits) send_held_commits();
    return {};
  }

  GroupMetadata group_metadata() const override { return {.group_id = "app", .generation_id = 1}; }
  std::shared_ptr<const detail::Lease> lease() const override { return kafka_.lease; }

  Result<Offsets> committed(const Partitions& /*partitions*/, const Wait& /*wait*/) override {
    const Lock lock(kafka_.mutex);
    if (auto outcome = next_outcome(kafka_.committed_errors); !outcome) return outcome.error();
    return kafka_.committed;
  }

  Result<std::int64_t> position(const TopicPartition& partition, const Wait& /*wait*/) override {
    return positions_.at(partition);
  }

  Result<void> seek(const TopicPartition& partition, const OffsetAndMetadata& position) override {
    positions_.at(partition) = position.offset;
    return {};
  }

  Result<void> seek_to_beginning(const Partitions& partitions) override {
    for (const auto& partition : partitions) positions_.at(partition) = 0;
    return {};
  }

  Result<void> pause(const Partitions& partitions) override {
    const Lock lock(kafka_.mutex);
    member_.paused.insert(partitions.begin(), partitions.end());
    return {};
  }

  Result<void> resume(const Partitions& partitions) override {
    const Lock lock(kafka_.mutex);
    for (const auto& partition : partitions) member_.paused.erase(partition);
    return {};
  }

  std::optional<std::int64_t> current_lag(const TopicPartition& partition) override {
    const Lock lock(kafka_.mutex);
    ++kafka_.lag_questions;
    if (!kafka_.lags_known) return std::nullopt;
    return kafka_.logs[partition].end - positions_.at(partition);
  }

  Result<void> close(const Wait& wait) override {
    const Lock lock(kafka_.mutex);
    member_.left = true;
    return unsubscribe(wait);
  }

 private:
  struct AsyncCommit {
    Offsets offsets{};
    CommitCallback callback{};
    std::optional<Result<void>> outcome{};
  };

  Result<void> store(const Offsets& offsets) {
    if (offsets.empty()) return {};
    kafka_.calls.emplace_back("commit");
    if (auto outcome = next_outcome(kafka_.commit_errors); !outcome) {
      member_.must_join |= outcome.error().code() == ErrorCode::rebalance_in_progress;
      return outcome;
    }
    for (const auto& [partition, offset] : offsets) kafka_.committed[partition] = offset;
    return {};
  }

  void send_held_commits() {
    for (AsyncCommit& each : commits_) {
      if (!each.outcome) each.outcome = store(each.offsets);
    }
  }

  void answer_commits() {
    while (!commits_.empty() && commits_.front().outcome) {
      const AsyncCommit first = std::move(commits_.front());
      commits_.pop_front();
      first.callback(first.offsets, *first.outcome);
    }
  }

  Partitions owned() const {
    Partitions partitions;
    for (const auto& [partition, position] : positions_) partitions.push_back(partition);
    return partitions;
  }

  void give_up(const Partitions& partitions, const RebalanceListener::Callback& callback) {
    if (!partitions.empty()) callback(partitions);
    for (const auto& partition : partitions) {
      positions_.erase(partition);
      member_.paused.erase(partition);
    }
  }

  void rebalance() {
    if (std::exchange(member_.expelled, false)) {
      give_up(owned(), listener_.lost);
      member_.must_join = true;
    }
    if (!joining_ && std::exchange(member_.must_join, false)) {
      joining_ = true;
      member_.joins.push_back(thread_.prepare_join());
      if (member_.joins.back().error == MemberError::shutdown_requested) {
        for (auto& [index, other] : kafka_.members) {
          other.assignment = {.error = Error(ErrorCode::shutdown_requested, "asked to shut down")};
          other.must_join = &other != &member_;
        }
      }
    }
    if (!joining_ || kafka_.hold_rebalance) return;
    joining_ = false;

    Partitions revoked = owned();
    Partitions added;
    for (const auto& task : member_.assignment.tasks) {
      for (const auto& partition : task.partitions) {
        if (std::erase(revoked, partition) == 0) added.push_back(partition);
      }
    }
    give_up(revoked, listener_.revoked);
    for (const auto& partition : added) positions_[partition] = std::max<std::int64_t>(kafka_.offset_of(partition), 0);
    thread_.on_assignment(member_.assignment);
    member_.assignment.follow_up_rebalance = false;
    listener_.assigned(added);
  }

  FakeKafka& kafka_;
  FakeKafka::Member& member_;
  GroupParticipant& thread_;
  RebalanceListener listener_;
  PartitionOffsets positions_;
  std::deque<AsyncCommit> commits_;
  bool joining_ = false;
  bool is_polling_ = false;
};

class FakeRestoreConsumer final : public RestoreConsumer {
 public:
  explicit FakeRestoreConsumer(FakeKafka& kafka) : kafka_(kafka) {}

  Result<void> assign(const Partitions& partitions) override {
    std::erase_if(positions_, [&](const auto& entry) { return std::ranges::count(partitions, entry.first) == 0; });
    return {};
  }

  Result<void> seek(const TopicPartition& partition, std::int64_t offset) override {
    positions_[partition] = offset;
    return {};
  }

  Result<Fetched> poll(const Wait& /*wait*/) override {
    const Lock lock(kafka_.mutex);
    if (auto outcome = next_outcome(kafka_.restore_errors); !outcome) return outcome.error();
    Fetched fetched = fetch(kafka_, positions_, {});
    for (const auto& run : fetched.partitions) kafka_.restored_records += std::ssize(run.records);
    return fetched;
  }

  Result<PartitionOffsets> beginning_offsets(const Partitions& partitions, const Wait& /*wait*/) override {
    return look_up(partitions, &FakeKafka::Log::beginning);
  }

  Result<PartitionOffsets> end_offsets(const Partitions& partitions, const Wait& /*wait*/) override {
    return look_up(partitions, &FakeKafka::Log::end);
  }

 private:
  PartitionOffsets look_up(const Partitions& partitions, std::int64_t FakeKafka::Log::* offset) {
    const Lock lock(kafka_.mutex);
    PartitionOffsets offsets;
    for (const auto& partition : partitions) offsets[partition] = kafka_.logs[partition].*offset;
    return offsets;
  }

  FakeKafka& kafka_;
  PartitionOffsets positions_;
};

class FakeProducer final : public OutputProducer {
 public:
  FakeProducer(FakeKafka& kafka, bool transactional, client::Millis timeout)
      : kafka_(kafka), transactional_(transactional), timeout_(timeout) {}

  Result<void> send(const ProducerRecord& record, DeliveryCallback callback, const Wait& /*wait*/) override {
    const Lock lock(kafka_.mutex);
    if (auto outcome = next_outcome(kafka_.send_errors); !outcome) return outcome;
    const RecordView view{record.topic, record.partition.value_or(0), -1, -1, record.timestamp.value_or(0), record.key,
                          record.value};
    auto& owned = unsent_.emplace_back(view.to_owned(), std::move(callback)).first;
    for (const auto& header : record.headers) {
      owned.headers.push_back({std::string(header.key), std::optional<std::string>(header.value)});
    }
    return {};
  }

  Result<std::int32_t> partition_count(std::string_view /*topic*/, const Wait& /*wait*/) override { return 1; }

  Result<void> flush(const Wait& wait) override {
    std::unique_lock lock(kafka_.mutex);
    kafka_.calls.emplace_back("flush");
    if (kafka_.hang_flushes) {
      std::condition_variable_any().wait(lock, wait.stop(), [] { return false; });
      return Error(ErrorCode::cancelled, "the flush was cancelled");
    }
    Result<void> result;
    for (auto& [record, callback] : std::exchange(unsent_, {})) {
      const TopicPartition partition{record.topic, record.partition};
      Delivery delivery{.offset = kafka_.logs[partition].end};
      if (const auto failure = kafka_.delivery_errors.find(record.topic); failure != kafka_.delivery_errors.end()) {
        delivery = {.error = &failure->second};
        if (!callback) result = failure->second;
      } else if (transactional_) {
        record.offset = kafka_.logs[partition].end++;
        uncommitted_.push_back(record);
      } else {
        kafka_.append(partition, record.key, record.value, record.timestamp, record.headers);
      }
      if (callback) callback(delivery);
    }
    return result;
  }

  Result<void> init_transactions(const Wait& /*wait*/) override {
    const Lock lock(kafka_.mutex);
    kafka_.calls.emplace_back("init");
    if (timeout_ > kafka_.max_transaction_timeout) return Error(ErrorCode::invalid_transaction_timeout, "too long");
    return next_outcome(kafka_.init_errors);
  }

  Result<void> begin_transaction() override {
    if (std::exchange(is_open_, true)) return Error(ErrorCode::illegal_state, "a transaction is open already");
    began_ = kafka_.now().steady;
    return {};
  }

  Result<void> send_offsets_to_transaction(const Offsets& offsets, const GroupMetadata& /*group*/,
                                           const Wait& /*wait*/) override {
    offsets_ = offsets;
    return {};
  }

  Result<void> commit_transaction(const Wait& /*wait*/) override {
    const Lock lock(kafka_.mutex);
    kafka_.calls.emplace_back("commit");
    if (auto outcome = next_outcome(kafka_.commit_errors); !outcome) return outcome;
    if (kafka_.times_out_transactions && kafka_.now().steady > client::after(began_, timeout_)) {
      return Error(ErrorCode::producer_fenced, "the transaction has timed out");
    }
    for (const auto& record : uncommitted_) kafka_.logs[{record.topic, record.partition}].records.push_back(record);
    for (const auto& [partition, offset] : offsets_) kafka_.committed[partition] = offset;
    end_transaction();
    return next_outcome(kafka_.lost_commit_answers);
  }

  Result<void> close(const Wait& wait) override {
    if (!transactional_) return flush(wait);
    const Lock lock(kafka_.mutex);
    if (is_open_) kafka_.calls.emplace_back("abort");
    end_transaction();
    return {};
  }

 private:
  void end_transaction() {
    std::set<TopicPartition> written;
    for (const auto& record : std::exchange(uncommitted_, {})) written.insert({record.topic, record.partition});
    for (const auto& partition : written) kafka_.append_marker(partition);
    is_open_ = false;
  }

  FakeKafka& kafka_;
  bool transactional_;
  client::Millis timeout_;
  client::Time began_;
  bool is_open_ = false;
  std::vector<weir::Record> uncommitted_;
  Offsets offsets_;
  std::vector<std::pair<weir::Record, DeliveryCallback>> unsent_;
};

}  // namespace

void FakeKafka::append(const TopicPartition& partition, std::optional<std::string> key,
                       std::optional<std::string> value, Timestamp timestamp, std::vector<Header> headers) {
  const Lock lock(mutex);
  Log& log = logs[partition];
  log.records.push_back({partition.topic, partition.partition, -1, log.end++, timestamp, std::move(key),
                         std::move(value), std::move(headers)});
}

void FakeKafka::assign(const Plan& plan, const std::vector<TaskId>& tasks, std::int32_t thread) {
  const Lock lock(mutex);
  Member& member = members[thread];
  member.assignment = {};
  member.must_join = true;
  for (const TaskId id : tasks) {
    auto& task = member.assignment.tasks.emplace_back(TaskWithPartitions{.id = id});
    for (const auto& topic : Plan{{plan.subtopologies.at(id.subtopology)}}.source_topics()) {
      task.partitions.push_back({topic, id.partition});
    }
  }
}

std::int64_t FakeKafka::offset_of(const TopicPartition& partition) const {
  const Lock lock(mutex);
  return committed.contains(partition) ? committed.at(partition).offset : -1;
}

Result<std::unique_ptr<InputConsumer>> FakeKafka::open_consumer(const std::string& /*name*/, std::int32_t thread_index,
                                                                GroupParticipant& thread, std::stop_token /*abort*/) {
  const Lock lock(mutex);
  return std::make_unique<FakeConsumer>(*this, members[thread_index], thread);
}

Result<std::unique_ptr<RestoreConsumer>> FakeKafka::open_restore_consumer(const std::string& /*name*/) {
  return std::make_unique<FakeRestoreConsumer>(*this);
}

Result<std::unique_ptr<OutputProducer>> FakeKafka::open_producer(const std::string& name,
                                                                 const std::string& transactional_id) {
  return open_producer_with_timeout(name, transactional_id, client::Millis::max());
}

Result<std::unique_ptr<OutputProducer>> FakeKafka::open_producer_with_timeout(const std::string& /*name*/,
                                                                              const std::string& transactional_id,
                                                                              client::Millis timeout) {
  const Lock lock(mutex);
  transactional_ids.push_back(transactional_id);
  return std::make_unique<FakeProducer>(*this, !transactional_id.empty(), timeout);
}

std::shared_ptr<detail::Lease> FakeKafka::endless_lease() const {
  auto endless = std::make_shared<detail::Lease>([this] { return now().steady; });
  endless->hold_until(client::never);
  return endless;
}

Result<void> FakeKafka::delete_records(const PartitionOffsets& before, const Wait& /*wait*/) {
  const Lock lock(mutex);
  for (const auto& [partition, offset] : before) logs[partition].beginning = offset;
  return {};
}

Result<void> FakeKafka::remove_static_member(std::int32_t /*thread_index*/, const Wait& /*wait*/) { return {}; }

Result<void> FakeKafka::await_cluster(const Wait& /*wait*/) {
  const Lock lock(mutex);
  if (start_error) return *start_error;
  return {};
}

Now FakeKafka::now() const {
  const Lock lock(mutex);
  return {client::Time() + elapsed, wall_start + elapsed.count()};
}

}  // namespace weir::test
