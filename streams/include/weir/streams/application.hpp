#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <weir/result.hpp>
#include <weir/streams/restore_progress.hpp>
#include <weir/streams/streams_config.hpp>
#include <weir/wait.hpp>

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

/// These run on Weir's threads or inside a call to the Application, and may call it.
struct Listeners {
  /// Hears each transition once, in order, one at a time.
  std::function<void(State from, State to)> state_changed{};
  /// Runs on the thread that failed, so maybe on several at once. Empty means `shutdown_client`.
  std::function<ErrorResponse(const Error&)> uncaught_error{};
  /// Runs on the one thread that restores stores, which waits for it.
  std::function<void(const RestoreProgress&)> restore_progress{};
};

/// One instance of a streams application. Any thread may call it.
class Application {
 public:
  /// Checks the topology and the config, and locks a slot in `state.dir` unless all stores are in memory. It does not
  /// wait for a broker.
  static Result<Application> open(const Topology& topology, const Config& config, Listeners listeners = {});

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
  /// processor, it only begins to close.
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

  State state() const;

  /// The failure that stopped the instance, or is stopping it. It stays readable after `close()`.
  std::optional<Error> error() const;

 private:
  class Impl;
  explicit Application(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::streams
