#include "consumer/src/fetch/fetcher.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "consumer/src/fetch/completed_fetches.hpp"
#include "tests/schedules/schedule.hpp"
#include "tests/support/batches.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/fake_metadata.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

/// A log with all that a reader can stumble over: gaps, emptied and thinned batches, and transactions that overlap.
struct AwkwardLog {
  struct Batch {
    std::int64_t end;
    std::string bytes;
    /// The last stable offset while this batch is the last.
    std::int64_t stable_end = 0;
  };

  struct Open {
    std::int64_t first_offset;
    bool commits;
  };

  explicit AwkwardLog(unsigned seed) {
    std::mt19937 random(seed);
    for (std::int64_t offset = 0; batches.size() < 16 || !open.empty();) {
      const auto kind = random() % 8;
      const std::int64_t count = 1 + static_cast<std::int64_t>(random() % 4);
      const auto producer = static_cast<std::int64_t>(random() % 3);
      if (batches.size() >= 16) {
        end_transaction(offset, open.begin()->first);
      } else if (kind == 0) {
        batches.push_back({offset + count, empty_batch(offset, offset + count - 1)});
      } else if (kind < 3) {
        add_records(offset, count, true, {}, kind == 1 ? 2 : 0);
      } else if (kind < 6 && open.contains(producer)) {
        end_transaction(offset, producer);
      } else {
        const Open& transaction = open.try_emplace(producer, Open{offset, random() % 2 == 0}).first->second;
        add_records(offset, count, transaction.commits, {producer, 0, 0, true}, 0);
      }
      Batch& last = batches.back();
      last.stable_end = last.end;
      for (const auto& [id, transaction] : open) last.stable_end = std::min(last.stable_end, transaction.first_offset);
      offset = last.end + (random() % 4 == 0 ? 3 : 0);
    }
  }

  void end_transaction(std::int64_t offset, std::int64_t producer) {
    const auto [first_offset, commits] = open.extract(producer).mapped();
    const auto marker = commits ? protocol::ControlType::commit : protocol::ControlType::abort;
    batches.push_back({offset + 1, control_batch(offset, producer, marker)});
    if (!commits) aborted.emplace(offset, protocol::FetchResponse::AbortedTransaction{producer, first_offset});
  }

  /// Compaction has removed the batch's last `removed` records.
  void add_records(std::int64_t offset, std::int64_t count, bool is_visible, protocol::ProducerStamp producer,
                   std::int64_t removed) {
    std::string bytes =
        batch(std::vector<std::string>(count, std::string(40, 'x')), {.base_offset = offset, .producer = producer});
    constexpr std::size_t low_byte_of_last_offset_delta = 26;
    bytes[low_byte_of_last_offset_delta] = static_cast<char>(count + removed - 1);
    reseal(bytes);
    batches.push_back({offset + count + removed, std::move(bytes)});
    for (std::int64_t i = 0; i < count && is_visible; ++i) visible.insert(offset + i);
  }

  std::vector<Batch> batches;
  std::set<std::int64_t> visible;
  /// By producer, while the log is being made.
  std::map<std::int64_t, Open> open;
  /// By the offset of their markers.
  std::map<std::int64_t, protocol::FetchResponse::AbortedTransaction> aborted;
};

/// A Fetcher and its FIFO, reading three partitions from two brokers with sessions, under `read_committed`.
/// The brokers leave some aborted transactions out of their lists.
class FetchSchedule final : public Schedule {
 public:
  FetchSchedule(unsigned seed, const std::vector<AwkwardLog>& logs) : Schedule(seed), logs_(logs) {
    config_.fetch_buffer_max_bytes = 1 << pick(15);
    config_.max_partition_fetch_bytes = 1 + pick(600);
    config_.max_poll_records = 1 + pick(8);
    create_topic();
    publish();
    for (std::int32_t number = 0; number < partition_count; ++number) assign(number);
  }

  void run() {
    for (int steps = pick(120); steps > 0; --steps) take_faulty_step();
    has_faults_ = false;
    for (std::int32_t number = 0; number < partition_count; ++number) {
      if (chance(50)) partitions_[number].written = partitions_[number].log->batches.size();
      if (!assigned(number)) assign(number);
      subscriptions_.set_paused(*assigned(number), false);
    }
    for (const client::Time deadline = now_ + 30s; !is_at_the_end(); pass(100ms)) {
      expect(now_ < deadline, "every partition is read to its last stable offset");
      if (std::exchange(metadata_.refreshes, 0) > 0) publish();
      take_turn();
      flush_network();
    }
    close();
  }

 private:
  using Fetch = protocol::FetchRequest;
  using Answer = protocol::FetchResponse::Partition;
  static constexpr std::int32_t partition_count = 3;

  struct Partition {
    std::int64_t end() const { return written == 0 ? 0 : log->batches[written - 1].end; }
    std::int64_t stable_end() const { return written == 0 ? 0 : log->batches[written - 1].stable_end; }

    const AwkwardLog* log = nullptr;
    std::size_t written = 0;
    client::NodeId leader = 1;
  };

  /// What the application has read: which log, and up to where.
  struct Reading {
    const AwkwardLog* log = nullptr;
    std::int64_t next = 0;
  };

  struct Session {
    struct Entry {
      Uuid topic_id;
      Fetch::Partition asked;
      std::int64_t told_end = -1;
    };

    std::int32_t id = 0;
    std::int32_t epoch = 0;
    std::map<std::int32_t, Entry> entries{};
  };

  consumer::AssignedPartition* assigned(std::int32_t number) { return subscriptions_.find({"t", number}); }

  void create_topic() {
    ++topic_id_.bytes[0];
    leader_epoch_ = 0;
    for (Partition& partition : partitions_)
      partition = {&logs_[pick(static_cast<int>(logs_.size()))], static_cast<std::size_t>(pick(6)), 1 + pick(2)};
  }

  void publish() {
    std::vector<client::NodeId> leaders;
    leaders.reserve(partitions_.size());
    for (const Partition& partition : partitions_) leaders.push_back(fault(10) ? client::no_node : partition.leader);
    if (std::ranges::count(leaders, client::no_node) == 0 &&
        published_ == std::tuple{leaders, leader_epoch_, topic_id_})
      return;
    published_ = {leaders, leader_epoch_, topic_id_};
    metadata_.set_topic("t", leaders, leader_epoch_, topic_id_);
  }

  void assign(std::int32_t number) {
    subscriptions_.add(std::vector<TopicPartition>{{"t", number}});
    seek(number, 0);
  }

  void seek(std::int32_t number, std::int64_t offset) {
    // A position's topic id comes from the metadata, and so is never newer.
    if (std::get<Uuid>(published_) != topic_id_) publish();
    subscriptions_.seek(*assigned(number), {.offset = offset, .topic_id = topic_id_});
    readings_[number] = {partitions_[number].log, offset};
  }

  void take_faulty_step() {
    const std::int32_t number = pick(partition_count);
    Partition& partition = partitions_[number];
    if (chance(20) && partition.written < partition.log->batches.size()) ++partition.written;
    if (chance(4)) {
      partition.leader = 3 - partition.leader;
      ++leader_epoch_;
    }
    if (chance(1)) create_topic();
    if (chance(2)) sessions_.erase(1 + pick(2));
    if (chance(metadata_.refreshes > 0 ? 40 : 3)) {
      metadata_.refreshes = 0;
      publish();
    }

    if (!assigned(number)) {
      if (chance(30)) assign(number);
    } else if (chance(2)) {
      subscriptions_.remove(std::vector<TopicPartition>{{"t", number}});
    } else if (chance(4)) {
      seek(number, pick(static_cast<int>(partition.end()) + 1));
    } else if (chance(15)) {
      subscriptions_.set_paused(*assigned(number), chance(40));
    }
    if (chance(50)) take_turn();
    for (int moves = pick(4); moves > 0; --moves) move_network();
    pass(client::Millis(chance(1) ? pick(35'000) : pick(200)));
  }

  /// One `poll()`. What each thread tells the other arrives a little later.
  void take_turn() {
    for (; !results_.empty() && !fault(20); results_.pop_front()) fifo_.push(std::move(results_.front()));
    for (const RecordView& record : fifo_.drain()) {
      Reading& reading = readings_[record.partition];
      const auto due = reading.log->visible.lower_bound(reading.next);
      expect(!assigned(record.partition)->paused, "a paused partition delivers nothing");
      expect(due != reading.log->visible.end() && *due == record.offset, "each visible record comes once, in order");
      reading.next = record.offset + 1;
    }
    expect(errors_.empty(), "no transient fault reaches the application");
    for (std::int32_t number = 0; number < partition_count; ++number) {
      if (assigned(number) && !assigned(number)->position) seek(number, 0);
    }
    updates_.push_back(fifo_.take_update());
    for (; !updates_.empty() && !fault(20); updates_.pop_front()) fetcher_.handle(updates_.front(), now_);
  }

  bool is_at_the_end() {
    for (std::int32_t number = 0; number < partition_count; ++number) {
      const auto& position = assigned(number)->position;
      const Partition& partition = partitions_[number];
      const auto is_unread = [&](const auto& batch) {
        return batch.end > position->offset && batch.end <= partition.stable_end();
      };
      if (position->topic_id != topic_id_ || std::ranges::any_of(partition.log->batches, is_unread)) return false;
      const Reading& reading = readings_[number];
      const auto due = reading.log->visible.lower_bound(reading.next);
      expect(due == reading.log->visible.end() || *due >= position->offset, "no record is skipped");
    }
    return true;
  }

  void close() {
    subscriptions_.remove(subscriptions_.assignment());
    take_turn();
    // A fetch that is under way may yet open a session, which is then closed.
    for (int rounds = 0; rounds < 3; ++rounds) {
      pass(1ms);
      flush_network();
    }
    take_turn();
    expect(fifo_.bytes() == 0, "all memory is given back");
    expect(poll() == client::never && open_requests(1) + open_requests(2) == 0, "nothing is fetched after the close");
  }

  client::Time poll() override {
    fetcher_.poll(now_, *this);
    expect(open_requests(1) <= 2 && open_requests(2) <= 2, "a broker has one fetch at a time, behind one close");
    return fetcher_.next_deadline();
  }

  void serve(Envelope& envelope) override {
    const Fetch& request = *envelope.as<Fetch>();
    Session& session = sessions_[envelope.route.node];
    if (request.session_epoch == -1) {
      session = {};
      return envelope.answer<Fetch>({});
    }
    if (request.session_epoch == 0) {
      session = {.id = ++last_session_id_};
    } else if (request.session_id != session.id) {
      return envelope.answer<Fetch>({.error_code = ErrorCode::fetch_session_id_not_found});
    }
    expect(request.session_epoch == session.epoch++, "a session's epochs follow each other");
    for (const auto& topic : request.topics) {
      for (const auto& asked : topic.partitions) {
        Session::Entry& entry = session.entries[asked.partition];
        entry = {topic.topic_id, asked, entry.told_end};
      }
    }
    for (const auto& topic : request.forgotten_topics_data) {
      for (const std::int32_t number : topic.partitions) session.entries.erase(number);
    }

    protocol::FetchResponse response{.session_id = session.id};
    std::string records;
    std::vector<std::size_t> ends;
    for (auto& [number, entry] : session.entries) {
      const std::size_t before = records.size();
      Answer answer = read(entry, envelope.route.node, request, records);
      const bool is_news = std::exchange(entry.told_end, answer.high_watermark) != answer.high_watermark;
      if (!is_news && records.size() == before && answer.error_code == ErrorCode::none) continue;
      response.responses.push_back({.topic_id = entry.topic_id, .partitions = {std::move(answer)}});
      ends.push_back(records.size());
    }
    const auto frame = std::make_shared<protocol::Buffer>(records.size());
    frame->append(records);
    for (std::size_t i = 0, start = 0; i < ends.size(); start = ends[i++])
      response.responses[i].partitions[0].records = frame->view().substr(start, ends[i] - start);
    if (fault(3)) response = {.throttle_time_ms = 1, .session_id = session.id};
    envelope.frame = frame;
    envelope.answer<Fetch>(std::move(response));
  }

  /// Appends to `records` what fits, cut off anywhere, but never the first batch of a response.
  Answer read(const Session::Entry& entry, client::NodeId node, const Fetch& request, std::string& records) {
    using enum ErrorCode;
    const Partition& partition = partitions_[entry.asked.partition];
    Answer answer{.partition_index = entry.asked.partition, .high_watermark = -1};
    if (fault(4)) answer.error_code = one_of({unknown_leader_epoch, offset_not_available, kafka_storage_error});
    if (entry.asked.current_leader_epoch != leader_epoch_) answer.error_code = fenced_leader_epoch;
    if (partition.leader != node) answer.error_code = not_leader_or_follower;
    if (entry.topic_id != topic_id_) answer.error_code = unknown_topic_id;
    if (answer.error_code != none) return answer;

    expect(entry.asked.fetch_offset <= partition.end(), "no offset of a deleted topic is asked of its successor");
    answer.high_watermark = partition.end();
    answer.last_stable_offset = partition.stable_end();
    const std::size_t start = records.size();
    const std::size_t limit = std::min<std::size_t>(request.max_bytes, start + entry.asked.partition_max_bytes);
    for (std::size_t i = 0; i < partition.written; ++i) {
      const auto& [end, bytes, stable_end] = partition.log->batches[i];
      if (request.isolation_level == 1 && end > answer.last_stable_offset) break;
      if (end <= entry.asked.fetch_offset) continue;
      if (!records.empty() && records.size() + bytes.size() > limit) {
        if (records.size() > start && records.size() < limit) records.append(bytes, 0, limit - records.size());
        break;
      }
      records += bytes;
    }
    for (const auto& [marker, transaction] : partition.log->aborted) {
      const bool is_due = marker >= entry.asked.fetch_offset && marker < partition.end();
      if (is_due && request.isolation_level == 1 && chance(50)) answer.aborted_transactions->push_back(transaction);
    }
    return answer;
  }

  const std::vector<AwkwardLog>& logs_;
  Uuid topic_id_{};
  std::int32_t leader_epoch_ = 0;
  std::array<Partition, partition_count> partitions_{};
  std::tuple<std::vector<client::NodeId>, std::int32_t, Uuid> published_;
  std::map<client::NodeId, Session> sessions_;
  std::int32_t last_session_id_ = 0;
  std::array<Reading, partition_count> readings_{};

  ConsumerConfig config_{.auto_offset_reset = OffsetReset::earliest, .isolation_level = IsolationLevel::read_committed};
  FakeMetadata metadata_;
  consumer::PollErrors errors_;
  consumer::SubscriptionState subscriptions_{errors_};
  consumer::CompletedFetches fifo_{config_, {}, subscriptions_, errors_};
  std::deque<consumer::FetchResult> results_;
  std::deque<consumer::FetchUpdate> updates_;
  consumer::Fetcher fetcher_{
      config_, {}, metadata_, [this](consumer::FetchResult result) { results_.push_back(std::move(result)); }};
};

TEST_CASE("in any schedule, the fetcher delivers each visible record once and reaches the end") {
  constexpr unsigned log_count = 30;
  std::vector<AwkwardLog> logs;
  logs.reserve(log_count);
  for (unsigned seed = 0; seed < log_count; ++seed) logs.emplace_back(seed);
  for_seeds(2000, [&](unsigned seed) { FetchSchedule(seed, logs).run(); });
}

}  // namespace
}  // namespace weir::test
