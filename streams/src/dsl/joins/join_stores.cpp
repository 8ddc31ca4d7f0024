#include "streams/src/dsl/joins/join_stores.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "protocol/src/wire/reader.hpp"

namespace weir::detail {
namespace {

/// The first byte of a list whose elements each have a length. The count follows it.
constexpr char list_format = 1;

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

void UnmatchedStore::add(const UnmatchedKey& key, std::string_view value, Timestamp now) {
  const auto stored = bytes().get(bytes_of(key));
  read_unmatched(key_, stored ? NullableBytes(stored->value) : std::nullopt, extended_).value();
  extended_.values.push_back(value);
  value_.assign(1, list_format);
  append_big_endian(value_, static_cast<std::int32_t>(extended_.values.size()));
  for (const std::string_view element : extended_.values) {
    append_big_endian(value_, static_cast<std::int32_t>(element.size() + 1));
    value_.append(1, static_cast<char>(key.side)).append(element);
  }
  bytes().put(key_, value_, now);
  earliest_ = std::min(earliest_, key.timestamp);
}

void UnmatchedStore::erase_if_present(const UnmatchedKey& key, Timestamp now) {
  if (bytes().get(bytes_of(key))) bytes().put(key_, std::nullopt, now);
}

const Unmatched* UnmatchedStore::first() {
  const Unmatched* entry = visit(bytes().first_in({bytes_of({earliest_, JoinSide::right})}));
  earliest_ = entry != nullptr ? entry->timestamp : end_of_time;
  return entry;
}

const Unmatched* UnmatchedStore::next() {
  visited_key_.push_back('\0');
  return visit(bytes().first_in({visited_key_}));
}

const Unmatched* UnmatchedStore::last() { return visit(bytes().last_in({})); }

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
