#include "streams/src/operators/windows/suppress_buffer.hpp"

#include <algorithm>

#include <absl/strings/string_view.h>

namespace weir::detail {
namespace {

absl::string_view lookup_key(std::string_view key) { return {key.data(), key.size()}; }

}  // namespace

SuppressBuffer::SuppressBuffer(const StoreBinding& binding) : below_(binding.bytes) {
  for (std::string from; const auto stored = below_.first_in({from});) {
    set(entry_of(stored->key), decode_held_update(stored->value, other_headers_).value());
    from.assign(stored->key).push_back('\0');
  }
}

void SuppressBuffer::put(std::string_view key, HeldUpdate update) {
  check_holdable(update).value();
  auto& entry = entry_of(key);
  if (const std::string& encoded = entry.second.encoded; !encoded.empty()) {
    const HeldUpdate held = decode_held_update(encoded, other_headers_).value();
    update.prior = held.prior;
    update.buffer_time = held.buffer_time;
  }
  set(entry, update);
  entry.second.update = updates_->number;
  note_change(entry);
}

Suppression SuppressBuffer::state_of(std::string_view key) {
  using enum Suppression::State;
  const auto found = entries_.find(lookup_key(key));
  if (found == entries_.end()) return {};
  const Entry& entry = found->second;
  if (entry.encoded.empty()) return {entry.update == updates_->number ? passed_just_now : passed};
  return {forwarding_ != nullptr && forwarding_->key == key ? being_released : held,
          decode_held_update(entry.encoded, other_headers_).value().prior};
}

std::pair<std::string_view, HeldUpdate> SuppressBuffer::oldest() {
  const auto& [key, entry] = entry_of(by_time_.begin()->second);
  return {key, decode_held_update(entry.encoded, oldest_headers_).value()};
}

void SuppressBuffer::remove_oldest() {
  auto& entry = entry_of(by_time_.begin()->second);
  by_time_.erase(by_time_.begin());
  bytes_ -= std::exchange(entry.second.size, 0);
  // A full buffer must give the memory back, and not only at the next commit.
  std::string().swap(entry.second.encoded);
  note_change(entry);
}

SuppressBuffer::Entries::value_type& SuppressBuffer::entry_of(std::string_view key) {
  return *entries_.try_emplace(lookup_key(key)).first;
}

void SuppressBuffer::set(Entries::value_type& entry, const HeldUpdate& update) {
  auto& [key, held] = entry;
  if (held.encoded.empty()) by_time_.emplace(update.buffer_time, key);
  const std::int64_t size = std::ssize(key) + update.size();
  bytes_ += size - std::exchange(held.size, size);
  encode(update, encoded_);
  held.encoded = encoded_.view();
}

void SuppressBuffer::note_change(Entries::value_type& entry) {
  if (!std::exchange(entry.second.changed, true)) changed_.push_back(&entry);
}

bool SuppressBuffer::flush() {
  if (changed_.empty()) return false;
  const Timestamp now = context_->wall_clock_time();
  for (; !changed_.empty(); changed_.pop_back()) {
    auto& [key, held] = *changed_.back();
    below_.put(key, held.encoded.empty() ? NullableBytes() : held.encoded, now);
    held.changed = false;
    if (held.encoded.empty()) entries_.erase(entries_.find(key));
  }
  return true;
}

}  // namespace weir::detail
