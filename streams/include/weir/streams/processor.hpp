#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <weir/record.hpp>
#include <weir/streams/detail/graph/node.hpp>
#include <weir/streams/session_store.hpp>
#include <weir/streams/store.hpp>
#include <weir/streams/window_store.hpp>
#include <weir/task_assignor.hpp>

namespace weir::detail {
class NodeTime;
}

namespace weir::streams {

struct Config;

/// A record on its way through a topology. It borrows everything, so copy what must outlive the call that got it.
template <class K, class V>
struct Record {
  const K& key;
  const V& value;
  Timestamp timestamp = no_timestamp;
  std::span<const HeaderView> headers{};

  /// These borrow their argument too. `forward(record.with_value(f(x)))` is safe, but a result that is kept in a
  /// variable outlives such a temporary.
  template <class NewKey>
  Record<NewKey, V> with_key(const NewKey& new_key) const {
    return {new_key, value, timestamp, headers};
  }
  template <class NewValue>
  Record<K, NewValue> with_value(const NewValue& new_value) const {
    return {key, new_value, timestamp, headers};
  }
};

/// Where the input record that is being processed came from. `topic` is valid during that processing.
struct RecordMetadata {
  std::string_view topic{};
  std::int32_t partition = -1;
  std::int64_t offset = -1;
};

enum class PunctuationType {
  /// Fires as soon as the task has a stream time, and then when that passes a multiple of the interval.
  stream_time,
  /// Fires one interval after it was scheduled, and so on, with or without input.
  wall_clock_time,
};

/// Gets the current time of its type. It is called once however many intervals have passed.
using Punctuator = std::function<void(Timestamp)>;

/// Stops a punctuator. Only the punctuator's own task may use it. Dropping it stops nothing.
class Cancellable {
 public:
  Cancellable() = default;

  void cancel() { *cancelled_ = true; }
  bool is_cancelled() const { return *cancelled_; }

 private:
  std::shared_ptr<bool> cancelled_ = std::make_shared<bool>(false);
};

/// A processor's view of its task. Only Weir implements it. Misuse is thrown as `Exception`.
class ProcessorContext {
 public:
  virtual ~ProcessorContext() = default;

  virtual const std::string& application_id() const = 0;
  /// The application's config, which lives as long as the processor.
  virtual const Config& config() const = 0;
  virtual TaskId task_id() const = 0;
  /// Empty outside the processing of an input record, such as in a punctuator.
  virtual std::optional<RecordMetadata> record_metadata() const = 0;
  /// The highest timestamp that the task has processed, or `no_timestamp`. If other tasks write its input, it is the
  /// time that all of those have passed, so a record may be ahead of it. It never falls, not even in a restart.
  virtual Timestamp stream_time() const = 0;
  /// As of the start of the current batch of records.
  virtual Timestamp wall_clock_time() const = 0;

  /// The store must be connected to this processor and have this kind and these types. It lives as long as the
  /// processor.
  template <class K, class V>
  KeyValueStore<K, V>& store(std::string_view name) {
    return store_as<KeyValueStore<K, V>>(name);
  }
  template <class K, class V>
  WindowStore<K, V>& window_store(std::string_view name) {
    return store_as<WindowStore<K, V>>(name);
  }
  template <class K, class V>
  SessionStore<K, V>& session_store(std::string_view name) {
    return store_as<SessionStore<K, V>>(name);
  }

  /// The punctuator runs on the task's thread, between records, and may forward. An empty one, or an interval
  /// below 1 ms, is misuse.
  virtual Cancellable schedule(std::chrono::milliseconds interval, PunctuationType type, Punctuator punctuator) = 0;

  /// Asks for a commit after the current batch of records.
  virtual void request_commit() = 0;

  /// Numbers that are committed with the task's offsets, and read back when it starts. They should never fall:
  /// where its input partitions disagree, the highest wins. The task's processors share the keys, and those that
  /// begin with the name of one of the DSL's stores are reserved for it. A commit has 4,096 bytes, in which a number
  /// takes 16 and its key four for every three; a task that needs more fails with `offset_metadata_too_large`.
  virtual std::optional<std::int64_t> commit_metadata(std::string_view key) const = 0;
  virtual void set_commit_metadata(std::string_view key, std::int64_t value) = 0;

 private:
  /// For the DSL's operators that have a kind of store of their own.
  friend detail::TypedStore& store_of(ProcessorContext& context, std::string_view name) {
    return context.find_store(name);
  }
  /// For the DSL's operators that have several nodes in one task.
  friend detail::Node& node_of(ProcessorContext& context, std::string_view name) { return context.find_node(name); }

  /// For the DSL's operators that go by stream time, or hold records back.
  friend detail::NodeTime& time_of(ProcessorContext& context) { return context.node_time(); }

  template <class Store>
  Store& store_as(std::string_view name) {
    auto* typed = dynamic_cast<Store*>(&find_store(name));
    if (typed == nullptr) throw_wrong_store_type(name);
    return *typed;
  }

  virtual detail::NodeTime& node_time() = 0;
  virtual detail::TypedStore& find_store(std::string_view name) = 0;
  virtual detail::Node& find_node(std::string_view name) = 0;
  [[noreturn]] static void throw_wrong_store_type(std::string_view name);
};

/// One step of a topology. Each task has its own instance and calls it from one thread. An exception from `process()`
/// or a punctuator goes to `Config::processing_exception_handler`. If that fails the thread, so that `forward()` throws
/// in the nodes above, catching it there changes nothing. What it inherits from `detail` is not API.
template <class KIn, class VIn, class KOut = KIn, class VOut = VIn>
class Processor : public detail::Receiver<KIn, VIn> {
 public:
  using InputKey = KIn;
  using InputValue = VIn;
  using OutputKey = KOut;
  using OutputValue = VOut;

  /// Called once the task's stores are restored. This is the place to get stores and schedule punctuators.
  void init() override {}
  void process(const Record<KIn, VIn>& record) override = 0;
  /// Called before the task's last commit, if `init()` has returned.
  void close() override {}

 protected:
  /// Available from `init()` on.
  ProcessorContext& context() { return *wiring_of(*this).context; }

  /// Has all children process the record, in the order in which they were added. Not for `init()` or `close()`.
  void forward(const Record<KOut, VOut>& record) { detail::forward_to_children(wiring_of(*this), record); }

  /// The same for one child. Throws `invalid_argument` if no child has that name.
  void forward(const Record<KOut, VOut>& record, std::string_view child) {
    detail::forward_to(detail::child_named(wiring_of(*this), child), record);
  }
};

}  // namespace weir::streams
