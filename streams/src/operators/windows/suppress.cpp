#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <fmt/core.h>

#include <weir/streams/detail/operators/suppress.hpp>
#include <weir/streams/detail/operators/windowing.hpp>

#include "streams/src/base/arithmetic.hpp"
#include "streams/src/operators/time/node_time.hpp"
#include "streams/src/operators/time/work_slice.hpp"
#include "streams/src/operators/windows/suppress_buffer.hpp"

namespace weir::detail {
namespace {

constexpr std::string_view name_prefix = "KTABLE-SUPPRESS-";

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
  const auto closing = draft.closing_at(parent);
  if (!closing) {
    draft.fail(fmt::format(
        "cannot suppress '{}' until its windows close: not all of its input comes from windowed aggregations", parent));
  }
  SuppressRules rules =
      rules_of(streams::UntilTimeLimit{std::chrono::milliseconds(closing ? closing->delay : 0), options.buffer,
                                       streams::WhenFull::fail, options.idle_timeout, options.name},
               parent, draft);
  rules.closing = closing.value_or(Closing{});
  return rules;
}

std::shared_ptr<TableState> add_suppression(Draft& draft, const SuppressRules& rules, const std::string& parent,
                                            TableState& parent_state, bool lacks_serde, Operator suppress) {
  parent_state.enable_old_values();
  auto state = std::make_shared<TableState>();
  state->store =
      StoreSpec{.name = rules.store,
                .logging = rules.options.buffer.logging,
                .changelog_configs = rules.options.buffer.changelog_configs,
                .changelog_headers = {suppress_version_header()},
                .check_restored = check_suppress_record,
                .make = [](const StoreBinding& binding) { return std::make_unique<SuppressBuffer>(binding); },
                .is_read_by_key = true};
  if (parent_state.store && parent_state.store->storage.kind() == streams::Storage::Kind::in_memory) {
    state->store->storage = parent_state.store->storage;
  }
  state->materialized = state->old_values = state->releases_by_time = true;
  state->lacks_serde = lacks_serde;
  draft.add({.name = rules.options.name,
             .parents = {parent},
             .table = state,
             .role = Role::clocked,
             .needs = rules.closing ? Needs::only_the_last : Needs::what_follows,
             .gives_final_results = rules.closing.has_value()},
            std::move(suppress));
  return state;
}

Suppression suppression_of(TypedStore& buffer, std::string_view key) {
  return static_cast<SuppressBuffer&>(buffer).state_of(key);
}

void check_read_from_suppression(TypedStore& buffer, const Result<void>& read) {
  static_cast<SuppressBuffer&>(buffer).bytes_below().check_read(read);
}

namespace {

class BufferedSuppressor final : public Suppressor {
 public:
  BufferedSuppressor(Node& node, const SuppressRules& rules, Release release);

  void hold(const RawChange& change, Timestamp window_end) override;
  void check_read(const Result<void>& read) const override { buffer_->bytes_below().check_read(read); }

 private:
  bool is_due(Timestamp buffer_time, Timestamp stream_time) const;
  bool is_full() const;
  bool has_due() const { return buffer_->records() > 0 && is_due(buffer_->oldest_time(), clock_->time()); }
  void make_room();
  /// Releases a slice of them, and returns whether there were any.
  bool release_due();
  /// These return the update's size.
  std::size_t release_oldest();
  std::size_t release(std::string_view key, const HeldUpdate& update);
  Timestamp may_have_seen() const { return buffer_->records() > 0 ? buffer_->newest_time() - 1 : no_timestamp; }
  Timestamp earliest_to_come() const;

  Node& node_;
  const SuppressRules& rules_;
  Release release_;
  SuppressBuffer* buffer_ = nullptr;
  OperatorClock* clock_ = nullptr;
  /// Whether the last slice has left keys that are due.
  bool is_behind_ = false;
  std::string released_key_;
};

BufferedSuppressor::BufferedSuppressor(Node& node, const SuppressRules& rules, Release release)
    : node_(node), rules_(rules), release_(std::move(release)) {
  streams::ProcessorContext& context = *wiring_of(node).context;
  buffer_ = &static_cast<SuppressBuffer&>(store_of(context, rules_.store));
  buffer_->open(context, *wiring_of(node).updates, DueIndex::of(context, rules_.store));

  ClockUse use{.name = rules_.store,
               .kind = rules_.closing ? ClockUse::Kind::closes_windows : ClockUse::Kind::plain,
               .release = [this] { return release_due(); }};
  if (buffer_->load_slice()) {
    use.may_have_seen = may_have_seen();
  } else {
    use.load = [this] { return buffer_->load_slice() ? std::optional(may_have_seen()) : std::nullopt; };
  }
  const auto goal = [this] {
    return buffer_->records() == 0 ? no_timestamp : time_after(buffer_->newest_time(), rules_.options.limit.count());
  };
  if (const auto timeout = rules_.options.idle_timeout) use.idling = {timeout->count(), goal};
  clock_ = &time_of(context).use_clock(std::move(use));
  time_of(context).hold_back(
      [this] { return buffer_->is_loaded() ? Hold{earliest_to_come(), buffer_->records() == 0} : Hold{0, false}; });
}

void BufferedSuppressor::hold(const RawChange& change, Timestamp window_end) {
  // An aggregation in another task may not know that this window has had its result.
  if (rules_.closing && is_due(window_end, clock_->time())) {
    count_late(node_);
    return;
  }
  // The task takes no records until it is loaded, but a punctuator may forward some.
  while (!buffer_->is_loaded()) buffer_->load_slice();
  // An update whose wait is over is not replaced, even if its slice has yet to come.
  if (const auto earlier = is_behind_ ? buffer_->find(change.key) : std::nullopt) {
    if (is_due(earlier->buffer_time, clock_->time())) release(change.key, *earlier);
  }
  clock_->observe(change.timestamp);
  buffer_->put(change.key, {.timestamp = change.timestamp,
                            .origin = wiring_of(node_).context->record_metadata().value_or(streams::RecordMetadata{}),
                            .headers = change.headers,
                            .prior = change.old,
                            .old = change.old,
                            .value = change.value,
                            .buffer_time = rules_.closing ? window_end : change.timestamp});
  if (!is_behind_) release_due();
  make_room();
}

void BufferedSuppressor::make_room() {
  while (is_full() && (rules_.options.when_full == streams::WhenFull::emit_early || has_due())) release_oldest();
  buffer_->trim();
  if (is_full()) {
    const streams::SuppressionBuffer& limits = rules_.options.buffer;
    throw Exception({ErrorCode::illegal_state,
                     fmt::format("the buffer of '{}' is full: it holds {} records (limit: {}) and {} bytes (limit: {})",
                                 rules_.options.name, buffer_->records(), to_text(limits.max_records), buffer_->bytes(),
                                 to_text(limits.max_bytes))});
  }
}

bool BufferedSuppressor::is_due(Timestamp buffer_time, Timestamp stream_time) const {
  return stream_time >= 0 && buffer_time <= stream_time - rules_.options.limit.count();
}

bool BufferedSuppressor::is_full() const {
  const streams::SuppressionBuffer& limits = rules_.options.buffer;
  return (limits.max_records && buffer_->records() > *limits.max_records) ||
         (limits.max_bytes && buffer_->bytes() > *limits.max_bytes);
}

bool BufferedSuppressor::release_due() {
  const std::int64_t before = buffer_->records();
  for (WorkSlice slice; has_due() && !slice.is_over();) slice.count_row(release_oldest());
  buffer_->trim();
  is_behind_ = has_due();
  if (is_behind_) time_of(*wiring_of(node_).context).ask_for_another_turn();
  return buffer_->records() < before;
}

std::size_t BufferedSuppressor::release_oldest() {
  released_key_ = buffer_->oldest_key();
  return release(released_key_, buffer_->find(released_key_).value());
}

// The old value is the last one that was forwarded, not the last one that was held.
std::size_t BufferedSuppressor::release(std::string_view key, const HeldUpdate& update) {
  const std::size_t size = key.size() + static_cast<std::size_t>(update.size());
  if (update.value || !rules_.closing) {
    const auto forwarding = buffer_->forwarding(key);
    release_({key, update.value, update.prior, update.timestamp, update.headers});
  }
  buffer_->remove(key);
  return size;
}

Timestamp BufferedSuppressor::earliest_to_come() const {
  const Timestamp oldest = buffer_->records() > 0 ? buffer_->oldest_time() : end_of_time;
  if (!rules_.closing) return oldest;
  const Timestamp first_open_end = time_after(time_before(clock_->time(), rules_.closing->delay), 1);
  return round_up(time_before(std::min(oldest, first_open_end), rules_.closing->span), rules_.closing->grid);
}

}  // namespace

std::unique_ptr<Suppressor> make_suppressor(Node& node, const SuppressRules& rules, Suppressor::Release release) {
  return std::make_unique<BufferedSuppressor>(node, rules, std::move(release));
}

}  // namespace weir::detail
