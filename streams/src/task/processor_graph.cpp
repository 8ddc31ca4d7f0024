#include "streams/src/task/processor_graph.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "client/src/logger.hpp"
#include "consumer/src/topic_pattern.hpp"
#include "streams/src/base/failure.hpp"
#include "streams/src/task/time/task_time.hpp"
#include "streams/src/topology/supervisor.hpp"

namespace weir::streams {

namespace {

/// How many milliseconds a node of a task lets pass between two warnings of records that it leaves out.
constexpr std::int64_t left_out_warning_interval = 60'000;

}  // namespace

/// Owns a node, and is all that the node sees of its task.
class ProcessorGraph::NodeHost final : public ProcessorContext, public detail::SinkOutput, public detail::Supervisor {
 public:
  NodeHost(const detail::NodeSpec& spec, TaskContext& task, RecordCollector& collector, ErrorPolicy& errors)
      : spec_(spec), task_(task), collector_(collector), errors_(errors), node_(spec.make(*this)) {
    if (!node_) misuse("has a supplier that returned null");
    wiring_of(*node_) = {.name = spec.name, .context = this, .supervisor = this, .updates = &task.updates};
  }

  detail::Node& node() const { return *node_; }

  void init() {
    if (spec_.kind == detail::NodeKind::sink) sink_clock_ = task_.time->clock_of_sink(spec_);
    node_->init();
  }

  bool has_pattern_for(const std::string& topic) const {
    return !spec_.pattern.empty() && consumer::TopicPattern::compile(spec_.pattern).value().matches(topic);
  }

  const std::string& application_id() const override { return task_.application_id; }
  const Config& config() const override { return errors_.config(); }
  TaskId task_id() const override { return task_.id; }
  Timestamp stream_time() const override { return task_.stream_time; }
  Timestamp wall_clock_time() const override { return task_.wall_clock_time; }

  void request_commit() override {
    task_.commit_requested = true;
    if (task_.load != nullptr) task_.load->is_commit_requested = true;
  }

  std::optional<RecordMetadata> record_metadata() const override {
    if (task_.record == nullptr) return std::nullopt;
    return RecordMetadata{task_.record->topic, task_.record->partition, task_.record->offset};
  }

  Cancellable schedule(std::chrono::milliseconds interval, PunctuationType type, Punctuator punctuator) override {
    if (interval.count() < 1 || !punctuator) misuse("must schedule a function, at an interval of at least 1 ms");
    punctuator = supervised(std::move(punctuator));
    if (type == PunctuationType::stream_time) {
      return task_.by_stream_time.schedule(0, interval.count(), std::move(punctuator));
    }
    const Timestamp now = task_.wall_clock_time;
    const Timestamp first_due = now + std::min(interval.count(), std::numeric_limits<Timestamp>::max() - now);
    return task_.by_wall_clock.schedule(first_due, interval.count(), std::move(punctuator));
  }

  std::optional<std::int64_t> commit_metadata(std::string_view key) const override {
    const auto found = task_.metadata.find(key);
    return found == task_.metadata.end() ? std::nullopt : std::optional(found->second);
  }

  void set_commit_metadata(std::string_view key, std::int64_t value) override {
    if (const auto found = task_.metadata.find(key); found == task_.metadata.end()) {
      task_.metadata.emplace(key, value);
    } else if (std::exchange(found->second, value) == value) {
      return;
    }
    task_.metadata_changed = true;
  }

  std::string_view topic() const override { return spec_.topics.front(); }
  std::int32_t partition_count(std::string_view topic) override { return collector_.partition_count(topic); }

  void send(const detail::Route& route, NullableBytes key, NullableBytes value, Timestamp timestamp,
            std::span<const HeaderView> headers) override {
    errors_.send({route.topic, route.partition, key, value, headers, timestamp}, origin());
    if (sink_clock_ != nullptr) sink_clock_->observe(timestamp);
  }

  void on_exception() override {
    const bool is_sink = spec_.kind == detail::NodeKind::sink;
    errors_.handle(is_sink ? Stage::production : Stage::processing, current_error(), origin());
  }

  void on_unreadable(const RecordView& record, const Error& error) override {
    errors_.handle(Stage::deserialization, error, {task_.id, spec_.name, &record});
  }

  void on_left_out(std::string_view why, const RecordView* record) override {
    ++unreported_;
    if (task_.wall_clock_time < next_warning_) return;
    next_warning_ = detail::time_after(task_.wall_clock_time, left_out_warning_interval);
    if (record == nullptr) record = task_.record;
    const std::string place =
        record == nullptr ? "it comes from a cache, a buffer or a punctuator"
                          : fmt::format("partition {}-{}, offset {}", record->topic, record->partition, record->offset);
    const std::uint64_t others = std::exchange(unreported_, 0) - 1;
    errors_.log().warn("'{}' in task {} {} ({}){}", spec_.name, to_string(task_.id), why, place,
                       others > 0 ? fmt::format(", and has left out {} more since its last warning", others) : "");
  }

 private:
  Origin origin() const { return {task_.id, spec_.name, task_.record, task_.timestamp}; }

  Punctuator supervised(Punctuator unguarded) {
    return [this, punctuator = std::move(unguarded)](Timestamp now) {
      try {
        punctuator(now);
      } catch (...) {
        errors_.handle(Stage::processing, current_error(), origin());
      }
    };
  }

  detail::NodeTime& node_time() override { return task_.time->of_node(spec_.name); }

  detail::TypedStore& find_store(std::string_view name) override {
    if (auto* global = task_.global_stores != nullptr ? task_.global_stores->find(name) : nullptr) return *global;
    if (std::ranges::count(spec_.stores, name) == 0) misuse(fmt::format("is not connected to a store '{}'", name));
    return *task_.stores.find(name)->second;
  }

  detail::Node& find_node(std::string_view name) override {
    const auto found = task_.nodes.find(name);
    if (found == task_.nodes.end()) misuse(fmt::format("does not share a task with '{}'", name));
    return *found->second;
  }

  [[noreturn]] void misuse(std::string_view what) const {
    throw Exception({ErrorCode::invalid_argument, fmt::format("the processor '{}' {}", spec_.name, what)});
  }

  const detail::NodeSpec& spec_;
  TaskContext& task_;
  RecordCollector& collector_;
  ErrorPolicy& errors_;
  std::unique_ptr<detail::Node> node_;
  detail::OperatorClock* sink_clock_ = nullptr;
  Timestamp next_warning_ = 0;
  std::uint64_t unreported_ = 0;
};

ProcessorGraph::ProcessorGraph(const Subtopology& subtopology, TaskContext& task, RecordCollector& collector,
                               ErrorPolicy& errors) {
  for (const auto& spec : subtopology.nodes) {
    detail::Node& node = hosts_.emplace_back(std::make_unique<NodeHost>(spec, task, collector, errors))->node();
    task.nodes[spec.name] = &node;
    for (const auto& parent : spec.parents) wiring_of(*task.nodes.at(parent)).children.push_back(&node);
    if (spec.kind != detail::NodeKind::source) continue;
    for (const auto& topic : spec.topics) sources_[topic] = static_cast<detail::SourceNode*>(&node);
  }
}

ProcessorGraph::~ProcessorGraph() = default;

detail::SourceNode& ProcessorGraph::source_of(const std::string& topic) const {
  const auto found = sources_.find(topic);
  if (found != sources_.end()) return *found->second;
  for (const auto& host : hosts_) {
    if (host->has_pattern_for(topic)) return static_cast<detail::SourceNode&>(host->node());
  }
  throw Exception(Error(ErrorCode::assignment_failed,
                        "a task was assigned a topic that it does not read; all instances must run the same topology")
                      .with_topic(topic));
}

void ProcessorGraph::init() {
  for (; initialised_ < hosts_.size(); ++initialised_) hosts_[initialised_]->init();
  for (const auto& host : hosts_) wiring_of(host->node()).open = true;
}

Result<void> ProcessorGraph::close() {
  for (const auto& host : hosts_) wiring_of(host->node()).open = false;
  Result<void> result;
  for (const auto& host : std::span(hosts_).first(std::exchange(initialised_, 0))) {
    try {
      host->node().close();
    } catch (...) {
      if (result) result = current_error();
    }
  }
  return result;
}

}  // namespace weir::streams
