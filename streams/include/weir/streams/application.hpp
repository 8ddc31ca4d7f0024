#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>

#include <weir/detail/process_local.hpp>
#include <weir/result.hpp>
#include <weir/streams/query.hpp>
#include <weir/streams/restore_progress.hpp>
#include <weir/streams/streams_config.hpp>
#include <weir/wait.hpp>

namespace weir {
// In <weir/metrics.hpp>.
struct Metrics;
}  // namespace weir

namespace weir::streams {

class Topology;

enum class State {
  created,           ///< Not started yet.
  rebalancing,       ///< Some thread is joining the group or restoring state. Tasks that are ready keep working.
  running,           ///< All threads have their tasks, and all tasks their state.
  pending_shutdown,  ///< `close()` has begun.
  not_running,       ///< All threads have ended after `close()`.
  error,             ///< All threads have ended after a failure. Only `close()` leaves this state.
};

/// As Kafka prints it: "PENDING_SHUTDOWN".
std::string to_string(State state);

/// What to do about a stream thread that has failed. Its uncommitted work is discarded in any case.
enum class ErrorResponse {
  replace_thread,        ///< Start another, which resumes from the last commit.
  shutdown_client,       ///< Stop this instance, in `State::error`.
  shutdown_application,  ///< Stop all instances with this application id, in `State::error`.
};

/// These run on Weir's threads or inside a call to the Application, and may call it. An exception from one is logged;
/// from `uncaught_error` it also counts as `shutdown_client`.
struct Listeners {
  /// Hears each transition once, in order, one at a time.
  std::function<void(State from, State to)> state_changed{};
  /// Runs on the thread that failed, so maybe on several at once. Empty means `shutdown_client`, which is also
  /// what follows, whatever the answer, when the thread of the global stores fails.
  std::function<ErrorResponse(const Error&)> uncaught_error{};
  /// Runs on the thread that restores the store, which waits for it, and never on two at once.
  std::function<void(const RestoreProgress&)> restore_progress{};
};

/// One instance of a streams application. Any thread may call it, but none while it is moved.
class Application {
 public:
  /// Checks the topology and the config, and locks a slot in `state.dir` unless all stores are in memory. It does not
  /// wait for a broker. It copies what it needs, so both may then be destroyed, or used for further instances.
  static Result<Application> open(const Topology& topology, const Config& config, Listeners listeners = {});

  /// One that was moved from answers `closed`, and is `not_running`. Assignment ends the old one as the destructor
  /// does.
  Application(Application&&) noexcept;
  Application& operator=(Application&&) noexcept;
  /// Closes, waiting a few seconds at most for the brokers, but in any case for running processors to return.
  /// A listener or processor must not destroy the Application.
  ~Application();

  /// Starts the threads and returns. It works once. If no broker answers within `default.api.timeout.ms`, that is an
  /// uncaught error.
  Result<void> start();

  /// Starts, waits until `stop` is requested or the instance ends by itself, and closes. Returns what went wrong.
  Result<void> run(std::stop_token stop);

  /// Commits, and leaves the group unless the members are static. Returns in time, by default 60 seconds, whether or
  /// not the brokers are up. After an error, some input will be processed again. Called from a listener or a
  /// processor, it only begins to close. It may be called before `start()`, and more than once.
  Result<void> close(const Wait& wait = {});

  /// Deletes the application's state in `state.dir`, except that of other instances that are open. Stores are then
  /// rebuilt from their changelogs. Fails with `illegal_state` unless it is called before `start()` or after `close()`.
  Result<void> clean_up();

  /// Starts one more stream thread, which takes its share of the tasks and of the stores' memory. Fails with
  /// `illegal_state` unless the instance is running or rebalancing.
  Result<void> add_stream_thread();

  /// Has the thread with the highest number commit and leave the group, even if it is a static member, and waits for
  /// that, by default for 60 seconds. After a timeout the thread still ends. Called from a listener or a processor, it
  /// does not wait. Fails with `illegal_state` as above, or if no thread is left.
  Result<void> remove_stream_thread(const Wait& wait = {});

  /// Not counting threads that are being removed.
  std::int32_t stream_thread_count() const;

  /// It may have changed by the time the call returns. `Listeners::state_changed` misses no transition.
  State state() const;

  /// The failure that stopped the instance, or is stopping it. It stays readable after `close()`.
  std::optional<Error> error() const;

  /// Those of the instance, which stay readable after `close()`, and those of the consumers and producers that it has
  /// open. It waits for neither a broker nor a processor.
  Metrics metrics() const;

  /// A handle for queries, which may be taken before `start()`. Fails with `invalid_argument` unless the topology has
  /// such a store, local or global, of this kind and with these types.
  template <class K, class V>
  Result<ReadOnlyKeyValueStore<K, V>> store(std::string_view name, KeyPartitioner<K> partitioner = {}) const {
    return open_store<ReadOnlyKeyValueStore, K, V>(name, detail::StoreKind::key_value, std::move(partitioner));
  }
  template <class K, class V>
  Result<ReadOnlyWindowStore<K, V>> window_store(std::string_view name, KeyPartitioner<K> partitioner = {}) const {
    return open_store<ReadOnlyWindowStore, K, V>(name, detail::StoreKind::window, std::move(partitioner));
  }
  template <class K, class V>
  Result<ReadOnlySessionStore<K, V>> session_store(std::string_view name, KeyPartitioner<K> partitioner = {}) const {
    return open_store<ReadOnlySessionStore, K, V>(name, detail::StoreKind::session, std::move(partitioner));
  }

 private:
  class Impl;
  explicit Application(std::unique_ptr<Impl> impl);

  template <template <class, class> class Handle, class K, class V>
  Result<Handle<K, V>> open_store(std::string_view name, detail::StoreKind kind, KeyPartitioner<K> partitioner) const {
    auto source = find_store(name, kind, typeid(Materialized<K, V>));
    if (!source) return source.error();
    return Handle<K, V>({std::move(*source), std::move(partitioner)});
  }
  Result<std::shared_ptr<const detail::QuerySource>> find_store(std::string_view name, detail::StoreKind kind,
                                                                const std::type_info& options) const;

  weir::detail::ProcessLocal<Impl> impl_;
};

}  // namespace weir::streams
