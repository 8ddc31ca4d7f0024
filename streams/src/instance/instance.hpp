#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include <weir/streams/application.hpp>

#include "client/src/host/condition.hpp"
#include "client/src/host/thread.hpp"
#include "streams/src/instance/instance_meter.hpp"
#include "streams/src/instance/lifecycle.hpp"
#include "streams/src/instance/stream_thread.hpp"
#include "streams/src/output/repartition_purger.hpp"
#include "streams/src/query/query_directory.hpp"
#include "streams/src/task/global/global_stores.hpp"

namespace weir::streams {

/// What an Application is, in any environment: the stream threads, one thread that restores their stores, and one
/// each for repartition topics and global stores if there are any.
class Instance {
 public:
  struct Parts {
    /// Valid, and with a client id.
    Config config{};
    Plan plan{};
    Uuid process_id{};
    Listeners listeners{};
    std::unique_ptr<Environment> environment{};
    std::unique_ptr<RestoreConsumer> restore_consumer{};
    /// Null if all stores are in memory.
    std::unique_ptr<LocalStorage> storage{};
  };

  explicit Instance(Parts parts);
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance() { shut_down(); }

  Result<void> start();
  Result<void> run(const std::stop_token& stop);
  Result<void> close(const Wait& wait);
  Result<void> add_stream_thread();
  Result<void> remove_stream_thread(const Wait& wait);
  Result<void> clean_up();
  std::int32_t stream_thread_count() const { return stream_thread_count_; }
  State state() const { return lifecycle_.state(); }
  std::optional<Error> error() const;
  Metrics metrics() const;
  const QueryDirectory& queries() const { return *queries_; }

  /// Closes briefly and joins the threads. No other call may be under way, except from those threads.
  void shut_down();

 private:
  /// The place of one stream thread and those that replace it.
  struct Seat {
    /// Requested when the instance stops or the thread is removed.
    std::stop_source stop{};
    bool is_removed = false;
    /// How the removal ended.
    std::optional<Result<void>> outcome{};
  };

  struct Thread {
    std::atomic<bool> has_ended = false;
    client::Thread handle{};
  };

  bool is_live() const;
  void spawn(std::string name, std::function<void()> body);
  void restore_until_stopped();
  void restore_and_clean_up();
  void purge_until_stopped();
  void keep_global_stores_until_stopped();
  void stream_until_stopped(std::int32_t index);
  /// Returns the failure of a thread that is being removed.
  Result<void> run_stream_thread(std::int32_t index, const std::stop_token& stop);
  bool may_start_over_after(const Error& error, std::int64_t known_damage) const;
  void vacate(std::int32_t index, Result<void> outcome);
  void on_failure(const Error& error, StreamThread* thread);
  ErrorResponse response_to(const Error& error) const;
  void keep_first(std::optional<Error>& kept, const Error& error);

  Config config_;
  Plan plan_;
  std::function<ErrorResponse(const Error&)> uncaught_error_;
  std::unique_ptr<Environment> environment_;
  client::Logger log_;
  Lifecycle lifecycle_;
  std::stop_source stop_;
  std::stop_source abort_;
  InstanceMeter meter_;
  StateRegistry registry_;
  Restorer::Listener restore_progress_;
  Restorer restorer_;
  RepartitionPurger purger_;
  std::atomic<std::int32_t> stream_thread_count_;
  GlobalStores globals_{plan_};
  std::shared_ptr<QueryDirectory> queries_ = std::make_shared<QueryDirectory>(plan_, stop_.get_token());
  InstanceServices services_;

  mutable std::mutex mutex_;
  std::optional<Error> error_;
  /// Why some thread could not make its last commit.
  std::optional<Error> close_error_;
  /// By thread index.
  std::map<std::int32_t, std::shared_ptr<Seat>> seats_;
  client::Condition seat_vacated_;
  std::list<Thread> threads_;
};

}  // namespace weir::streams
