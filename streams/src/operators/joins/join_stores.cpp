#include "streams/src/operators/joins/join_stores.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "protocol/src/wire/reader.hpp"

namespace weir::detail {
namespace {

/// The first byte of a list whose elements each have a length. The count follows it.
constexpr char list_format = 1;

constexpr std::size_t list_header_size = 5;

constexpr std::size_t full_list_values = 16;
constexpr std::size_t full_list_bytes = 32 << 10;
/// Well within a broker's default `message.max.bytes`.
constexpr std::size_t complete_list_bytes = 512 << 10;

bool is_full(std::string_view list) {
  return list.size() >= full_list_bytes ||
         (list.size() >= list_header_size && protocol::load_big_endian<std::uint32_t>(&list[1]) >= full_list_values);
}

JoinSide read_side(protocol::Reader& reader) {
  const std::int8_t side = reader.read_int8();
  if (side != 0 && side != 1) reader.fail(fmt::format("its side is {}, not 0 or 1", side));
  return static_cast<JoinSide>(side);
}

Error unreadable(ErrorCode code, std::string_view problem) {
  return {code, fmt::format("cannot read an unmatched record of a join: {}", problem)};
}

}  // namespace

void JoinWindowStore::put(std::string_view key, NullableBytes value, Timestamp timestamp,
                          std::span<const HeaderView> headers) {
  if (timestamp < 0) throw_negative_window();
  // The numbers start again with the task, so an earlier run may have taken the next one.
  do {
    sequence_ = (sequence_ + 1) & 0x7fff'ffff;
    layout_.join({key, timestamp, sequence_}, key_);
  } while (timestamp <= inherited_time_ && bytes().get(key_));
  if (value) highest_time_ = std::max(highest_time_, timestamp);
  bytes().put_with_headers(key_, value, timestamp, headers);
}

std::optional<Timestamp> JoinWindowStore::first_time(std::string_view key, Timestamp from, Timestamp to) const {
  std::optional<Timestamp> time;
  scan(key, from, to, [&](const StoredEntry& entry) {
    time = layout_.time_of(entry.key);
    return false;
  });
  return time;
}

void JoinWindowStore::set_bounds(Bounds& bounds, std::string_view key, Timestamp from, Timestamp to) const {
  layout_.join({key, from, 0}, bounds.from);
  layout_.join({key, to, 0xffff'ffff}, bounds.end);
  bounds.end.push_back('\0');
}

Result<void> read_unmatched(std::string_view key, NullableBytes value, Unmatched& unmatched) {
  protocol::Reader key_reader(key);
  unmatched.timestamp = key_reader.read_int64();
  unmatched.side = read_side(key_reader);
  unmatched.key = key_reader.rest();
  unmatched.values.clear();
  if (unmatched.timestamp < 0) key_reader.fail("its timestamp is negative");
  if (key_reader.failed()) return unreadable(ErrorCode::corrupt_message, key_reader.problem());
  if (!value) return {};

  protocol::Reader list(*value);
  if (const std::int8_t format = list.read_int8(); !list.failed() && format != list_format) {
    return unreadable(ErrorCode::unsupported_version, fmt::format("its list has the unknown format {}", format));
  }
  for (std::size_t count = list.read_count(); count > 0 && !list.failed(); --count) {
    protocol::Reader element(list.read_bytes());
    if (read_side(element) != unmatched.side || element.failed()) list.fail("a value does not have its key's side");
    unmatched.values.push_back(element.rest());
  }
  if (!list.rest().empty()) list.fail("bytes follow its list");
  if (list.failed()) return unreadable(ErrorCode::corrupt_message, list.problem());
  return {};
}

void UnmatchedStore::add(const UnmatchedKey& key, std::string_view value) {
  const auto stored = bytes().get(bytes_of(key));
  if (stored && is_full(stored->value)) {
    first_incomplete_ = std::min(first_incomplete_, key.timestamp);
    last_incomplete_ = std::max(last_incomplete_, key.timestamp);
    return;
  }
  read_unmatched(key_, stored ? NullableBytes(stored->value) : std::nullopt, extended_).value();
  extended_.values.push_back(value);
  write_list(key, extended_.values);
  earliest_ = std::min(earliest_, key.timestamp);
}

void UnmatchedStore::write_list(const UnmatchedKey& key, const std::vector<std::string_view>& values) {
  value_.assign(1, list_format);
  append_big_endian(value_, static_cast<std::int32_t>(values.size()));
  for (const std::string_view element : values) {
    append_big_endian(value_, static_cast<std::int32_t>(element.size() + 1));
    value_.append(1, static_cast<char>(key.side)).append(element);
  }
  bytes().put(bytes_of(key), value_, key.timestamp);
}

void UnmatchedStore::erase_if_present(const UnmatchedKey& key, Timestamp now) {
  if (key.timestamp < earliest_ || !bytes().get(bytes_of(key))) return;
  bytes().put(key_, std::nullopt, now);
  if (key.timestamp == earliest_) is_earliest_exact_ = false;
}

void UnmatchedStore::complete_lists() {
  const Timestamp first = std::max(std::exchange(first_incomplete_, end_of_time), earliest_);
  const Timestamp last = std::exchange(last_incomplete_, no_timestamp);
  if (first > last) return;
  for (const Unmatched* entry = first_from(first); entry != nullptr && entry->timestamp <= last; entry = next()) {
    if (is_full(visited_value_)) complete_list(*entry);
  }
}

void UnmatchedStore::complete_list(const Unmatched& entry) {
  std::vector<std::string> values;
  std::size_t size = 0;
  records(entry.side)
      .for_each(entry.key, entry.timestamp, entry.timestamp, [&](std::string_view value, Timestamp /*timestamp*/) {
        size += list_header_size + value.size();
        if (size <= complete_list_bytes) values.emplace_back(value);
      });
  // A shorter one might no longer count as full.
  const bool stays_full = size <= complete_list_bytes || values.size() >= full_list_values;
  if (stays_full && values.size() > entry.values.size()) write_list(entry, {values.begin(), values.end()});
}

Timestamp UnmatchedStore::earliest() {
  if (!std::exchange(is_earliest_exact_, true)) {
    const auto entry = bytes().first_in({bytes_of({earliest_, JoinSide::right})});
    earliest_ = entry ? protocol::load_big_endian<std::int64_t>(entry->key.data()) : end_of_time;
  }
  return earliest_;
}

const Unmatched* UnmatchedStore::first_from(Timestamp timestamp) {
  return visit(bytes().first_in({bytes_of({timestamp, JoinSide::right})}));
}

const Unmatched* UnmatchedStore::next() {
  visited_key_.push_back('\0');
  return visit(bytes().first_in({visited_key_}));
}

void UnmatchedStore::for_each_value(const Unmatched& entry, const std::function<void(std::string_view)>& action) const {
  const JoinWindowStore& all = records(entry.side);
  // A list from Java or release 0.1 is whole, and may have outlasted its records.
  if (!is_full(visited_value_) || !all.first_time(entry.key, entry.timestamp, entry.timestamp)) {
    std::ranges::for_each(entry.values, action);
    return;
  }
  std::string copy;
  all.for_each(entry.key, entry.timestamp, entry.timestamp,
               [&](std::string_view value, Timestamp /*timestamp*/) { action(copy = value); });
}

std::string_view UnmatchedStore::bytes_of(const UnmatchedKey& key) {
  key_.clear();
  append_big_endian(key_, key.timestamp);
  return key_.append(1, static_cast<char>(key.side)).append(key.key);
}

const Unmatched* UnmatchedStore::visit(const std::optional<StoredEntry>& entry) {
  if (!entry) return nullptr;
  read_unmatched(visited_key_ = entry->key, visited_value_ = entry->value, visited_).value();
  return &visited_;
}

}  // namespace weir::detail
