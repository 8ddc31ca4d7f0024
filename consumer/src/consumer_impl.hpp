#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string_view>

#include <weir/admin.hpp>
#include <weir/consumer.hpp>

#include "consumer/src/context.hpp"
#include "consumer/src/fetch/completed_fetches.hpp"
#include "consumer/src/group/commits.hpp"
#include "consumer/src/group/handover.hpp"
#include "consumer/src/group/rebalancer.hpp"
#include "consumer/src/position/lag_refresher.hpp"
#include "consumer/src/position/position_resolver.hpp"

namespace weir {

/// A consumer's parts on the application's thread, and the calls that block while they drive them.
class Consumer::Impl {
 public:
  /// When a blocking call must end.
  struct Limit {
    client::Time deadline;
    std::stop_token stop{};
    /// If not, a wake-up stays pending. That is so inside callbacks, where it is meant for the call around them.
    bool heeds_wakeup = true;
  };

  static Result<std::unique_ptr<Impl>> open(ConsumerConfig config);
  explicit Impl(const ConsumerConfig& config);
  ~Impl();

  /// These fail with the reason why the call cannot be made. `impl` is null in a consumer that was moved from.
  static Result<void> check_open(const Impl* impl);
  static Result<void> check_outside_callback(const Impl* impl, std::string_view call);
  static Result<void> check_has_group(const Impl* impl, std::string_view call);
  static Result<consumer::AssignedPartition*> find_assigned(Impl* impl, const TopicPartition& partition);

  /// Changes all the partitions or, if one is not assigned, none.
  static Result<void> change_all(Impl* impl, const std::vector<TopicPartition>& partitions,
                                 void (*change)(consumer::Context&, consumer::AssignedPartition&));
  static Result<PartitionOffsets> list_offsets(Impl* impl, const std::map<TopicPartition, Timestamp>& times,
                                               const Wait& wait);

  Limit limit_of(const Wait& wait) const;
  /// Delivers messages until `is_done`, which may also do work. `what` reads like "committing offsets".
  Result<void> await(std::string_view what, const Limit& limit, const std::function<bool()>& is_done);
  /// For work that another thread ends by the deadline, with a better explanation than a timeout here could give.
  Result<void> await_answer(std::string_view what, Limit limit, const std::function<bool()>& is_done);
  /// Adds what the connections know to an error that is a timeout.
  Error explain(const Error& error) const;

  /// Takes either topics or a pattern.
  Result<void> subscribe(std::vector<std::string> topics, std::optional<consumer::TopicPattern> pattern,
                         RebalanceListener listener);
  Result<Records> poll(const Wait& wait);
  /// The application's own commits.
  Result<void> commit(const Offsets& offsets, consumer::IfMissing if_missing, const Wait& wait);
  Result<void> commit_async(Offsets offsets, consumer::IfMissing if_missing, CommitCallback callback);
  void run_commit_callbacks();
  /// These tell the network thread which topics are in use, and then also what to fetch.
  void synchronize_topics();
  void synchronize();
  Result<void> leave_group(const std::string& reason, const Limit& limit);
  Result<void> close(const Wait& wait);

  consumer::Context context;
  consumer::CompletedFetches fetches;
  consumer::Commits commits;
  consumer::PositionResolver resolver;
  consumer::LagRefresher lags{context};
  consumer::Handover handover;
  std::unique_ptr<consumer::Rebalancer> rebalancer;
  /// Opened on first use.
  std::optional<Admin> admin;

 private:
  Result<void> create_rebalancer();
  Result<void> start_threads();
  void show(consumer::TopicView view);
  void follow_matches();
  void stop_threads();
  Result<void> check_interruption(const Limit& limit);
  client::Time note_poll();
  Result<void> await_departure(const std::string& reason, const Limit& limit);
  void close_fetch_sessions(Limit limit);

  consumer::WatchTopics watched_;
  /// A new pattern under the classic protocol, with which the member joins once its matches are known.
  bool awaits_matches_ = false;
  bool has_returned_error_ = false;
  /// Whether the application's code may be what is calling.
  bool may_be_in_callback_ = false;
  /// Also binds the calls that callbacks make during `close()`.
  client::Time closing_deadline_ = client::never;
};

}  // namespace weir
