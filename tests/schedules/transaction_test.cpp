#include <algorithm>
#include <array>
#include <set>

#include "protocol/src/messages/find_coordinator.hpp"
#include "tests/producer/support/rig.hpp"
#include "tests/schedules/schedule.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

/// What a coordinator and two partitions' leaders know of one transactional id, and the checks that they make.
class TransactionLedger {
 public:
  using enum ErrorCode;
  /// Stands for the group's offsets among the partitions.
  static constexpr std::int32_t offsets = 2;

  explicit TransactionLedger(bool is_v2) : is_v2_(is_v2) {}

  ErrorCode init(std::int16_t claimed) {
    if (claimed >= 0 && claimed != epoch) return claimed == previous_epoch_ ? none : producer_fenced;
    fence();
    previous_epoch_ = claimed;
    return none;
  }

  /// As a timeout or another producer does.
  void fence() {
    finish(false);
    last_outcome_.reset();
    previous_epoch_ = -1;
    ++epoch;
  }

  ErrorCode add(std::int16_t claimed, std::int32_t partition) {
    expect(!is_v2_, "v2 adds nothing by itself");
    if (claimed != epoch) return producer_fenced;
    added_.insert(partition);
    return none;
  }

  ErrorCode append(std::int32_t partition, std::string_view bytes) {
    const protocol::BatchHeader header = header_of(bytes);
    const Strings values = values_of(bytes);
    std::map<std::int32_t, std::int32_t>& known = sequences_[{partition, header.producer_epoch}];
    if (header.producer_epoch == epoch && known.contains(header.base_sequence)) return none;
    if (const ErrorCode code = admit(header.producer_epoch, partition); code != none) return code;
    if (header.base_sequence != (known.empty() ? 0 : known.rbegin()->second)) return out_of_order_sequence_number;
    if (std::ranges::any_of(values, [](const std::string& value) { return value.ends_with('!'); }))
      return invalid_record;
    known[header.base_sequence] = header.base_sequence + header.record_count;
    pending_[partition].insert(pending_[partition].end(), values.begin(), values.end());
    return none;
  }

  ErrorCode store_offset(std::int16_t claimed, std::int64_t offset) {
    const ErrorCode code = admit(claimed, offsets);
    if (code == none) pending_[offsets] = {std::to_string(offset)};
    return code;
  }

  ErrorCode end(std::int16_t claimed, bool commits) {
    const bool is_repeat = added_.empty() && last_outcome_ == commits;
    if (is_v2_ && claimed == previous_epoch_) return is_repeat ? none : invalid_txn_state;
    if (claimed != epoch) return producer_fenced;
    if (added_.empty() && !is_v2_) return is_repeat ? none : invalid_txn_state;
    if (added_.empty() && commits) return invalid_txn_state;
    finish(commits);
    if (is_v2_) previous_epoch_ = epoch++;
    return none;
  }

  std::int16_t epoch = -1;
  /// What a reader under `read_committed` sees.
  std::array<Strings, 3> visible;

 private:
  ErrorCode admit(std::int16_t claimed, std::int32_t partition) {
    if (claimed != epoch) return invalid_producer_epoch;
    if (is_v2_) added_.insert(partition);
    return added_.contains(partition) ? none : invalid_txn_state;
  }

  void finish(bool commits) {
    for (std::size_t i = 0; i < visible.size() && commits; ++i)
      visible[i].insert(visible[i].end(), pending_[i].begin(), pending_[i].end());
    pending_ = {};
    added_.clear();
    last_outcome_ = commits;
  }

  bool is_v2_;
  std::int16_t previous_epoch_ = -1;
  std::optional<bool> last_outcome_;
  std::set<std::int32_t> added_;
  std::array<Strings, 3> pending_;
  /// By partition and epoch: the first sequence of each batch, and the one after it.
  std::map<std::pair<std::int32_t, std::int16_t>, std::map<std::int32_t, std::int32_t>> sequences_;
};

/// A sender with its transaction manager, under an application that does what each error's recovery says.
class TransactionSchedule final : public Schedule {
 public:
  TransactionSchedule(unsigned seed, bool is_v2) : Schedule(seed), ledger_(is_v2) {
    features_ = std::make_shared<client::Features>(client::Features{{"transaction.version", is_v2 ? 2 : 1}});
    has_late_requests_ = true;
    rig_.grants_producer_ids = false;
    rig_.lead({1, 2});
  }

  void run() {
    for (int steps = pick(250); steps > 0; --steps) take_faulty_step();
    if (chance(50)) {
      has_faults_ = false;
      const int wanted = commits_ + 2;
      await("transactions commit again", [&] { return commits_ >= wanted || stage_ == Stage::dead; });
    }
    close();

    ledger_.fence();
    Writes with_last = committed_;
    append_to(with_last, writes_);
    expect(ledger_.visible == committed_ || (is_in_doubt_ && ledger_.visible == with_last),
           "readers see all of each committed transaction, once and in order, and nothing else");
    expect(std::ssize(rig_.reports) == records_, "each record is reported once");
  }

 private:
  using enum ErrorCode;
  using Writes = std::array<Strings, 3>;
  using Done = producer::TransactionManager::Done;
  enum class Stage { fresh, waiting, ready, open, doomed, dead };

  static void append_to(Writes& all, const Writes& more) {
    for (std::size_t i = 0; i < all.size(); ++i) all[i].insert(all[i].end(), more[i].begin(), more[i].end());
  }

  producer::TransactionManager& manager() { return *rig_.sender.transactions(); }

  void take_faulty_step() {
    if (chance(1)) coordinator_ = 3 - coordinator_;
    if (ledger_.epoch >= 0 && chance(1) && chance(10)) {
      ledger_.fence();
      may_be_fenced_ = true;
    }
    if (chance(60)) act();
    pass(client::Millis(chance(1) ? pick(40'000) : pick(100)));
    for (int moves = pick(4); moves > 0; --moves) move_network();
  }

  void await(const char* what, const std::function<bool()>& is_done) {
    for (const client::Time deadline = now_ + 2min; !is_done(); pass(100ms)) {
      expect(now_ < deadline, what);
      if (!is_closing_) act();
      flush_network();
    }
  }

  void close() {
    is_closing_ = true;
    bool is_closed = false;
    rig_.accumulator.close({ErrorCode::closed, "the producer is closed"});
    manager().close([&](const Result<void>&) { expect(!std::exchange(is_closed, true), "a close ends once"); });
    for (int moves = pick(10); moves > 0; --moves, pass(50ms)) move_network();
    // Otherwise the deadline of the close has come.
    if (chance(70)) {
      has_faults_ = false;
      await("the close ends", [&] { return is_closed; });
    }
    rig_.accumulator.seal_all();
    poll();
    rig_.sender.abort(Error(closed, "the producer closed"), now_);
    rig_.deliveries.run_callbacks();
  }

  Done then(Stage next, std::function<void()> on_success = [] {}) {
    stage_ = Stage::waiting;
    return [this, next, on_success = std::move(on_success)](const Result<void>& outcome) {
      expect(stage_ == Stage::waiting, "a call ends once");
      if (outcome) {
        stage_ = next;
        on_success();
      } else if (outcome.error().recovery() == Recovery::fatal) {
        expect(may_be_fenced_ || outcome.error().code() == closed, "only fencing or a close ends the producer");
        stage_ = Stage::dead;
      } else {
        expect(is_closing_ || outcome.error().recovery() == Recovery::abort_transaction, "an error says how to go on");
        stage_ = Stage::doomed;
        is_in_doubt_ = false;
      }
    };
  }

  void act() {
    rig_.now = now_;
    if (stage_ == Stage::fresh) return manager().init(then(Stage::ready));
    if (stage_ == Stage::ready) return manager().begin(then(Stage::open, [this] { writes_ = {}; }));
    if (stage_ == Stage::doomed || (stage_ == Stage::open && fault(8))) return manager().abort(then(Stage::ready));
    if (stage_ != Stage::open) return;
    if (chance(25)) {
      is_in_doubt_ = true;
      manager().commit(then(Stage::ready, [this] {
        is_in_doubt_ = false;
        append_to(committed_, writes_);
        ++commits_;
      }));
    } else if (Strings& stored = writes_[TransactionLedger::offsets]; stored.empty() && chance(25)) {
      stored = {std::to_string(++last_offset_)};
      manager().send_offsets({{{"in", 0}, {last_offset_}}}, {"group", 1, "member"}, then(Stage::open), now_);
    } else {
      const std::int32_t partition = pick(2);
      const std::string value = std::to_string(records_) + (fault(2) ? "!" : "");
      if (rig_.add(value, partition) != producer::Appended::yes) return;
      ++records_;
      writes_[partition].push_back(value);
    }
  }

  client::Time poll() override {
    rig_.now = now_;
    rig_.step();
    rig_.outbox.forward_all(*this);
    return rig_.sender.next_deadline();
  }

  /// A coordinator may refuse a request, or apply it and then time out.
  ErrorCode coordinate(const Envelope& envelope, const std::function<ErrorCode()>& apply) {
    if (envelope.route.node != coordinator_) return not_coordinator;
    if (fault(8)) return one_of({concurrent_transactions, coordinator_load_in_progress});
    const ErrorCode code = apply();
    return code == none && fault(4) ? coordinator_not_available : code;
  }

  void serve(Envelope& envelope) override {
    using namespace protocol;
    constexpr std::int64_t id = ProducerRig::producer_id;
    if (const auto* find = envelope.as<FindCoordinatorRequest>()) {
      envelope.answer<FindCoordinatorRequest>({.coordinators = {{find->key, coordinator_, "127.0.0.1", 9000,
                                                                 fault(8) ? coordinator_not_available : none}}});
    } else if (const auto* init = envelope.as<InitProducerIdRequest>()) {
      // A first request that arrives after its repetition looks like another producer's.
      may_be_fenced_ |= init->producer_epoch < 0 && ledger_.epoch >= 0;
      const ErrorCode code = coordinate(envelope, [&] { return ledger_.init(init->producer_epoch); });
      envelope.answer<InitProducerIdRequest>({.error_code = code, .producer_id = id, .producer_epoch = ledger_.epoch});
    } else if (const auto* end = envelope.as<EndTxnRequest>()) {
      const ErrorCode code = coordinate(envelope, [&] { return ledger_.end(end->producer_epoch, end->committed); });
      envelope.answer<EndTxnRequest>({.error_code = code, .producer_id = id, .producer_epoch = ledger_.epoch});
    } else if (const auto* group = envelope.as<AddOffsetsToTxnRequest>()) {
      const auto add = [&] { return ledger_.add(group->producer_epoch, TransactionLedger::offsets); };
      envelope.answer<AddOffsetsToTxnRequest>({.error_code = coordinate(envelope, add)});
    } else if (const auto* commit = envelope.as<TxnOffsetCommitRequest>()) {
      const std::int64_t offset = commit->topics.at(0).partitions.at(0).committed_offset;
      const auto store = [&] {
        return fault(3) ? illegal_generation : ledger_.store_offset(commit->producer_epoch, offset);
      };
      envelope.answer<TxnOffsetCommitRequest>({.topics = {{"in", {{0, coordinate(envelope, store)}}}}});
    } else if (envelope.as<AddPartitionsToTxnRequest>()) {
      add_partitions(envelope);
    } else {
      produce(envelope);
    }
  }

  void add_partitions(Envelope& envelope) {
    const auto& request = *envelope.as<protocol::AddPartitionsToTxnRequest>();
    const std::vector<std::int32_t>& partitions = request.v3_and_below_topics.at(0).partitions;
    const ErrorCode code = coordinate(envelope, [&] {
      ErrorCode outcome = none;
      for (const std::int32_t one : partitions) outcome = ledger_.add(request.v3_and_below_producer_epoch, one);
      return outcome;
    });
    protocol::AddPartitionsToTxnResponse::Topic topic{"t"};
    for (const std::int32_t one : partitions) topic.results_by_partition.push_back({one, code});
    envelope.answer<protocol::AddPartitionsToTxnRequest>({.results_by_topic_v3_and_below = {topic}});
  }

  void produce(Envelope& envelope) {
    protocol::ProduceResponse::Topic topic{"t", ProducerRig::topic_id};
    for (const auto& [index, records] : envelope.as<protocol::ProduceRequest>()->topic_data.at(0).partition_data) {
      ErrorCode code = fault(6) ? one_of({not_leader_or_follower, not_enough_replicas, concurrent_transactions})
                                : ledger_.append(index, *records);
      if (code == none && fault(4)) code = request_timed_out;
      topic.partition_responses.push_back({index, code});
    }
    envelope.answer<protocol::ProduceRequest>({.responses = {topic}});
  }

  ProducerRig rig_{ProducerConfig{.linger = 20ms, .delivery_timeout = 35s, .transactional_id = "tx"}};
  TransactionLedger ledger_;
  client::NodeId coordinator_ = 1;
  bool may_be_fenced_ = false;

  Stage stage_ = Stage::fresh;
  /// What the application was told is committed, and what it has written in its latest transaction.
  Writes committed_;
  Writes writes_;
  /// Whether it has asked to commit that one, and heard neither yes nor no.
  bool is_in_doubt_ = false;
  bool is_closing_ = false;
  int commits_ = 0;
  int records_ = 0;
  std::int64_t last_offset_ = 0;
};

TEST_CASE("in any schedule, a transaction is visible whole or not at all, as the application was told") {
  const bool is_v2 = GENERATE(false, true);
  CAPTURE(is_v2);
  for_seeds(1000, [&](unsigned seed) { TransactionSchedule(seed, is_v2).run(); });
}

}  // namespace
}  // namespace weir::test
