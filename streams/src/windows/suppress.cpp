#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <weir/streams/detail/suppress.hpp>
#include <weir/streams/detail/windowing.hpp>

#include "streams/src/windows/suppress_buffer.hpp"

namespace weir::detail {
namespace {

constexpr std::string_view name_prefix = "KTABLE-SUPPRESS-";

std::string idled_to_key(const SuppressRules& rules) { return rules.store + ":idled"; }

std::string to_text(std::optional<std::int64_t> limit) { return limit ? std::to_string(*limit) : "none"; }

}  // namespace

SuppressRules rules_of(streams::UntilTimeLimit options, const std::string& parent, Draft& draft) {
  const streams::SuppressionBuffer& buffer = options.buffer;
  if (options.limit.count() < 0 || buffer.max_records.value_or(0) < 0 || buffer.max_bytes.value_or(0) < 0) {
    draft.fail(fmt::format("the suppression of '{}' has a negative time limit, max_records or max_bytes", parent));
  }
  check_idle_timeout(options.idle_timeout, draft);
  std::string store = options.name + "-store";
  if (options.name.empty()) {
    options.name = draft.name(name_prefix);
    store = draft.store_name(name_prefix);
  }
  return {.options = std::move(options), .store = std::move(store)};
}

SuppressRules rules_of(const streams::UntilWindowCloses& options, const std::string& parent, Draft& draft) {
  const auto delay = draft.grace_at(parent);
  if (!delay) {
    draft.fail(fmt::format(
        "cannot suppress '{}' until its windows close: not all of its input comes from windowed aggregations", parent));
  }
  SuppressRules rules = rules_of(streams::UntilTimeLimit{std::chrono::milliseconds(delay.value_or(0)), options.buffer,
                                                         streams::WhenFull::fail, options.idle_timeout, options.name},
                                 parent, draft);
  rules.final_results = true;
  return rules;
}

std::shared_ptr<TableState> add_suppression(Draft& draft, const SuppressRules& rules, const std::string& parent,
                                            TableState& parent_state, bool lacks_serde, Operator suppress) {
  parent_state.enable_old_values();
  auto state = std::make_shared<TableState>();
  state->store =
      StoreSpec{.name = rules.store,
                .storage = streams::Storage::in_memory(),
                .logging = rules.options.buffer.logging,
                .changelog_configs = rules.options.buffer.changelog_configs,
                .changelog_headers = {suppress_version_header()},
                .check_restored = check_suppress_record,
                .make = [](const StoreBinding& binding) { return std::make_unique<SuppressBuffer>(binding); }};
  state->materialized = state->old_values = true;
  state->lacks_serde = lacks_serde;
  draft.add({.name = rules.options.name, .parents = {parent}, .table = state}, std::move(suppress));
  return state;
}

std::optional<NullableBytes> value_before_suppression(TypedStore& buffer, std::string_view key) {
  return static_cast<SuppressBuffer&>(buffer).prior_of(key);
}

bool Suppressor::lead(OperatorClock& aggregation) {
  if (!rules_.final_results || !rules_.options.idle_timeout) return false;
  upstream_.push_back(&aggregation);
  return true;
}

void Suppressor::open(Node& node) {
  node_ = &node;
  streams::ProcessorContext& context = *wiring_of(node).context;
  buffer_ = &static_cast<SuppressBuffer&>(store_of(context, rules_.store));
  buffer_->set_context(context);
  const auto timeout = rules_.options.idle_timeout;
  if (!timeout) return;
  const auto goal = [this] {
    return buffer_->records() == 0 ? no_timestamp : time_after(buffer_->newest_time(), rules_.options.limit.count());
  };
  clock_.enable_idling(context, {timeout->count(), rules_.store + ":time", goal, [this] { on_idle_advance(); }});
  idled_to_ = context.commit_metadata(idled_to_key(rules_)).value_or(no_timestamp);
  close_upstream();
}

void Suppressor::hold(const RawChange& change, Timestamp window_end) {
  clock_.observe(change.timestamp);
  // An aggregation in another task cannot know that idling has closed this window.
  if (rules_.final_results && is_due(window_end, idled_to_)) {
    count_late(*node_);
    return count_dropped(*node_);
  }
  buffer_->put(change.key, {.timestamp = change.timestamp,
                            .origin = wiring_of(*node_).context->record_metadata().value_or(streams::RecordMetadata{}),
                            .headers = change.headers,
                            .prior = change.old,
                            .old = change.old,
                            .value = change.value,
                            .buffer_time = rules_.final_results ? window_end : change.timestamp});
  release_due();
  if (rules_.options.when_full == streams::WhenFull::emit_early) {
    while (is_full()) release_oldest();
  } else if (is_full()) {
    const streams::SuppressionBuffer& limits = rules_.options.buffer;
    throw Exception({ErrorCode::illegal_state,
                     fmt::format("the buffer of '{}' is full: it holds {} records (limit: {}) and {} bytes (limit: {})",
                                 rules_.options.name, buffer_->records(), to_text(limits.max_records), buffer_->bytes(),
                                 to_text(limits.max_bytes))});
  }
}

bool Suppressor::is_due(Timestamp buffer_time, Timestamp stream_time) const {
  return stream_time >= 0 && buffer_time <= stream_time - rules_.options.limit.count();
}

bool Suppressor::is_full() const {
  const streams::SuppressionBuffer& limits = rules_.options.buffer;
  return (limits.max_records && buffer_->records() > *limits.max_records) ||
         (limits.max_bytes && buffer_->bytes() > *limits.max_bytes);
}

void Suppressor::release_due() {
  while (buffer_->records() > 0 && is_due(buffer_->oldest_time(), clock_.time())) release_oldest();
}

void Suppressor::release_oldest() {
  const auto [key, update] = buffer_->oldest();
  if (update.value || !rules_.final_results) release({key, update.value, update.old, update.timestamp, update.headers});
  buffer_->remove_oldest();
}

void Suppressor::on_idle_advance() {
  if (rules_.final_results) {
    idled_to_ = clock_.time();
    wiring_of(*node_).context->set_commit_metadata(idled_to_key(rules_), idled_to_);
    close_upstream();
  }
  release_due();
}

void Suppressor::close_upstream() {
  if (idled_to_ == no_timestamp) return;
  // Sliding windows and sessions stay open for one millisecond after they are released here.
  for (OperatorClock* aggregation : upstream_) aggregation->raise_to(time_after(idled_to_, 1));
}

}  // namespace weir::detail
