#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <weir/streams.hpp>

#include "client/src/lease.hpp"
#include "streams/src/instance/stream_thread.hpp"
#include "streams/src/ports/progress.hpp"

namespace weir::test {

/// Topics, committed offsets and a scripted group, behind the interfaces of the streams runtime. Records that a
/// producer sends arrive when it flushes, or when it commits if it is transactional. Once other threads run, hold
/// `mutex` to use the members.
class FakeKafka final : public streams::Environment {
 public:
  struct Log {
    std::deque<Record> records{};
    std::int64_t beginning = 0;
    std::int64_t end = 0;
  };

  /// The group's side of one stream thread.
  struct Member {
    /// What it gets whenever it joins.
    streams::ThreadAssignment assignment{};
    bool must_join = false;
    /// The end of a rebalance that its next `unsubscribe()` sees through. It keeps the partitions that it has.
    std::optional<streams::ThreadAssignment> parting_assignment{};
    /// Its next poll finds that it has lost its partitions.
    bool expelled = false;
    std::set<TopicPartition> paused{};
    std::vector<streams::ThreadReport> joins{};
    int polls = 0;
    bool left = false;
  };

  void append(const TopicPartition& partition, std::optional<std::string> key, std::optional<std::string> value,
              Timestamp timestamp = 0, std::vector<Header> headers = {});
  /// Uses up an offset, as a transaction marker does.
  void append_marker(const TopicPartition& partition) { ++logs[partition].end; }
  /// Makes a thread rejoin and get these tasks, each with its own partition of the sources of its sub-topology.
  void assign(const streams::Plan& plan, const std::vector<streams::TaskId>& tasks, std::int32_t thread = 1);
  /// The committed offset, or -1.
  std::int64_t offset_of(const TopicPartition& partition) const;

  Result<std::unique_ptr<streams::InputConsumer>> open_consumer(const std::string& name, std::int32_t thread_index,
                                                                streams::GroupParticipant& thread,
                                                                std::stop_token abort) override;
  Result<std::unique_ptr<streams::RestoreConsumer>> open_restore_consumer(const std::string& name) override;
  Result<std::unique_ptr<streams::OutputProducer>> open_producer(const std::string& name,
                                                                 const std::string& transactional_id) override;
  Result<std::unique_ptr<streams::OutputProducer>> open_producer_with_timeout(const std::string& name,
                                                                              const std::string& transactional_id,
                                                                              client::Millis timeout) override;
  Result<void> delete_records(const PartitionOffsets& before, const Wait& wait) override;
  Result<void> remove_static_member(std::int32_t thread_index, const Wait& wait) override;
  Result<void> await_cluster(const Wait& wait) override;
  /// It knows of no task's progress.
  std::shared_ptr<const streams::ApplicationProgress> progress(const streams::Plan& /*plan*/) override {
    return no_progress;
  }
  std::int64_t request_look() override { return 1; }
  streams::Now now() const override;

  mutable std::recursive_mutex mutex;
  std::map<TopicPartition, Log> logs;
  Offsets committed;
  std::shared_ptr<const streams::ApplicationProgress> no_progress = std::make_shared<streams::ApplicationProgress>();
  std::map<std::int32_t, Member> members;
  /// Time since the start. The wall clock shows this plus `wall_start`.
  client::Millis elapsed{0};
  static constexpr Timestamp wall_start = 1'000'000;

  std::size_t max_poll_records = 1000;
  /// Their records are not fetched.
  std::set<TopicPartition> withheld;
  bool lags_known = true;
  /// Joins get no answer while this is set.
  bool hold_rebalance = false;
  /// Asynchronous commits take no effect and get no answer while this is set, until a blocking one follows them.
  bool hold_commits = false;
  /// Flushes block until they are cancelled.
  bool hang_flushes = false;
  /// A transaction that has been open for longer than its timeout cannot commit.
  bool times_out_transactions = false;
  client::Millis max_transaction_timeout = client::Millis::max();
  /// Of every member, by the fake's clock. Only the test changes it.
  const std::shared_ptr<detail::Lease> lease = endless_lease();

  /// Each is used up by the call that it fails.
  std::deque<Error> commit_errors;
  /// These fail a transaction's commit after it has taken effect.
  std::deque<Error> lost_commit_answers;
  std::deque<Error> committed_errors;
  std::deque<Error> init_errors;
  std::deque<Error> poll_errors;
  std::deque<Error> restore_errors;
  std::deque<Error> send_errors;
  std::optional<Error> start_error;
  /// Deliveries to these topics fail.
  std::map<std::string, Error> delivery_errors;

  /// "flush", "commit", "init" and "abort", in order, whether or not they succeeded.
  std::vector<std::string> calls;
  /// Of each producer that was opened.
  std::vector<std::string> transactional_ids;
  std::int64_t restored_records = 0;
  std::int64_t lag_questions = 0;

 private:
  std::shared_ptr<detail::Lease> endless_lease() const;
};

/// One stream thread and the restorer over a FakeKafka, stepped by the test.
class ThreadRig {
 public:
  /// It is at-least-once and has no cache, so that a test sees each write, whether or not a commit follows.
  static streams::Config default_config();

  explicit ThreadRig(const streams::Topology& topology, streams::Config settings = default_config());

  void assign(const std::vector<streams::TaskId>& tasks) { kafka.assign(plan, tasks); }
  /// Turns the restorer and the thread often enough for a rebalance, a restore and a short backlog.
  void run();
  /// Lets the commit interval pass, and runs.
  void commit();
  /// "key=value" for each record of partition 0, with "null" for a null.
  std::vector<std::string> read(const std::string& topic);

  FakeKafka kafka;
  streams::Config config;
  streams::Plan plan;
  streams::StateRegistry registry;
  streams::Restorer restorer;
  streams::InstanceServices services;
  std::vector<streams::ThreadState> states;
  streams::StreamThread thread;
};

/// A processor made of two functions.
template <class K = std::string, class V = std::string>
class Scripted final : public streams::Processor<K, V> {
 public:
  struct Script {
    std::function<void(Scripted&)> init{};
    std::function<void(Scripted&, const streams::Record<K, V>&)> process{};
    std::function<void(Scripted&)> close{};
  };

  static auto supplier(Script script) {
    return [script] { return std::make_unique<Scripted>(script); };
  }

  explicit Scripted(Script script) : script_(std::move(script)) {}

  void init() override {
    if (script_.init) script_.init(*this);
  }
  void process(const streams::Record<K, V>& record) override {
    if (script_.process) script_.process(*this, record);
  }
  void close() override {
    if (script_.close) script_.close(*this);
  }

  using streams::Processor<K, V>::context;
  using streams::Processor<K, V>::forward;

 private:
  Script script_;
};

/// Reads "in" as strings, counts by key in the store "counts", and writes the counts to "out" as text.
streams::Topology counting_topology();

/// Reads `topics` as strings into a Scripted processor, which has a store "store" and a sink to "out".
streams::Topology scripted_topology(Scripted<>::Script script, std::vector<std::string> topics = {"in"});

}  // namespace weir::test
