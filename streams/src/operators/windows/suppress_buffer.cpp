#include "streams/src/operators/windows/suppress_buffer.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include <absl/strings/string_view.h>

#include "streams/src/operators/time/work_slice.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t own_cache_bytes = 128 << 10;

absl::string_view lookup_key(std::string_view key) { return {key.data(), key.size()}; }

}  // namespace

struct SuppressBuffer::HeldSerde {
  static void serialize(const Held& held, std::string& out) { out += held.encoded; }
  static Result<void> deserialize(std::string_view stored, Held& held) {
    held.encoded = stored;
    held.update = 0;
    return {};
  }
};

SuppressBuffer::SuppressBuffer(const StoreBinding& binding)
    : budget_(binding.budget, own_cache_bytes),
      rows_({.bytes = binding.bytes, .budget = budget_.get(), .current_timestamp = binding.current_timestamp},
            HeldSerde{}, true) {}

void SuppressBuffer::open(const streams::ProcessorContext& context, TableUpdates& updates, DueIndex& index) {
  context_ = &context;
  updates_ = &updates;
  index_ = &index;
}

bool SuppressBuffer::load_slice() {
  for (WorkSlice slice; unloaded_from_ && !slice.is_over();) {
    const auto stored = bytes_below().first_in({*unloaded_from_});
    if (!stored) {
      unloaded_from_.reset();
      break;
    }
    const HeldUpdate update = decode_held_update(stored->value, other_headers_).value();
    slice.count_row(stored->key.size() + stored->value.size());
    bytes_ += std::ssize(stored->key) + update.size();
    unloaded_from_->assign(stored->key).push_back('\0');
    list(stored->key, update.buffer_time);
  }
  return is_loaded();
}

void SuppressBuffer::list(std::string_view key, Timestamp buffer_time) {
  newest_time_ = records_++ == 0 ? buffer_time : std::max(newest_time_, buffer_time);
  index_->insert({buffer_time, 0, std::string(key)});
}

void SuppressBuffer::put(std::string_view key, HeldUpdate update) {
  check_holdable(update).value();
  rows_.update(key, [&](Held& held, Timestamp& logged_at, bool present) {
    if (present) {
      const HeldUpdate earlier = decode(held);
      update.prior = earlier.prior;
      update.buffer_time = earlier.buffer_time;
      bytes_ += update.size() - earlier.size();
    } else {
      bytes_ += std::ssize(key) + update.size();
      list(key, update.buffer_time);
    }
    encode(update, encoded_);
    held.encoded = encoded_.view();
    held.update = updates_->number;
    logged_at = context_->wall_clock_time();
    return true;
  });
}

std::optional<HeldUpdate> SuppressBuffer::find(std::string_view key) {
  const Row<Held>* row = rows_.find(key);
  if (row == nullptr) return std::nullopt;
  return decode_held_update(row->value.encoded, found_headers_).value();
}

Suppression SuppressBuffer::state_of(std::string_view key) {
  using enum Suppression::State;
  if (const Row<Held>* row = rows_.find(key)) {
    return {forwarding_ != nullptr && forwarding_->key == key ? being_released : held, decode(row->value).prior};
  }
  return {just_passed_in_ == updates_->number && just_passed_.contains(lookup_key(key)) ? passed_just_now : passed};
}

void SuppressBuffer::remove(std::string_view key) {
  rows_.update(key, [&](Held& held, Timestamp& logged_at, bool /*present*/) {
    bytes_ -= std::ssize(key) + decode(held).size();
    if (held.update == updates_->number) {
      if (std::exchange(just_passed_in_, held.update) != held.update) just_passed_.clear();
      just_passed_.insert(std::string(key));
    }
    std::string().swap(held.encoded);
    logged_at = context_->wall_clock_time();
    return false;
  });
  --records_;
  if (key == oldest_key()) {
    index_->pop();
  } else {
    may_have_stale_entries_ = true;
  }
  if (may_have_stale_entries_) drop_stale_entries();
}

void SuppressBuffer::drop_stale_entries() {
  for (; !index_->empty(); index_->pop()) {
    const Row<Held>* row = rows_.find(oldest_key());
    if (row != nullptr && decode(row->value).buffer_time == oldest_time()) return;
  }
  may_have_stale_entries_ = false;
}

}  // namespace weir::detail
