#include <array>

#include <absl/strings/escaping.h>

#include <weir/streams/detail/operators/table_aggregation.hpp>
#include <weir/streams/windowed.hpp>

#include "streams/src/base/offset_metadata.hpp"
#include "streams/src/operators/joins/join_stores.hpp"
#include "streams/src/operators/joins/subscription_serdes.hpp"
#include "streams/src/operators/windows/suppress_format.hpp"
#include "streams/src/serde/packed_headers.hpp"
#include "streams/src/storage/checkpoint.hpp"
#include "tests/fuzz/target.hpp"

namespace weir::fuzz {
namespace {

using namespace std::string_literals;
using detail::StoreKind;

/// The input is tried as the text, and as the bytes that base 64 hides from the fuzzer.
void read_commit_metadata(std::string_view input) {
  for (const std::string& text : {std::string(input), absl::Base64Escape(std::string(input))}) {
    const streams::OffsetMetadata metadata = streams::decode_offset_metadata(text);
    invariant(streams::decode_offset_metadata(encode(metadata)) == metadata, "commit metadata survives a round trip");
  }
}

Inputs commit_metadata_seeds() {
  Inputs seeds;
  for (const streams::OffsetMetadata& metadata : {streams::OffsetMetadata{7}, {7, {{"store", 1}, {"other", -1}}}}) {
    seeds.push_back(encode(metadata));
    invariant(absl::Base64Unescape(encode(metadata), &seeds.emplace_back()), "commit metadata is base 64");
  }
  return seeds;
}

template <StoreKind Kind>
void read_changelog_key(std::string_view bytes) {
  const detail::StoreLayout layout{Kind, 1000};
  std::string stored;
  std::string restored;
  const auto key = layout.storage_key(bytes, stored);
  if (!key) return;
  invariant(layout.changelog_key(*key, restored) == bytes, "a changelog's key survives being stored");
  const Timestamp time = layout.time_of(*key);
  invariant(layout.first_live_key(time) <= *key && layout.last_time_in_segment(time) >= time, "the newest key is live");
}

template <class Serde, class Value>
void read_with(std::string_view bytes, const Serde& serde, Value value) {
  if (!serde.deserialize(bytes, value)) return;
  std::string written;
  serde.serialize(value, written);
  invariant(written == bytes, "a serde writes what it has read");
}

void read_windowed_key(std::string_view bytes) {
  using Key = streams::Windowed<std::string>;
  read_with(bytes, streams::TimeWindowedSerde<std::string>(std::chrono::hours(1)), Key{});
  read_with(bytes, streams::SessionWindowedSerde<std::string>(), Key{});
}

void read_foreign_key_message(std::string_view bytes) {
  read_with(bytes, detail::SubscriptionSerde(), detail::Subscription{});
  read_with(bytes, detail::AnswerSerde(), detail::Answer{});
}

void read_delta(std::string_view bytes) {
  const auto delta = detail::split_delta(bytes);
  if (!delta) return;
  invariant(std::string(delta->added.value_or("")).append(delta->removed.value_or("")).size() < bytes.size(),
            "a change's values lie within it");
}

void read_held_update(std::string_view bytes) {
  std::vector<HeaderView> headers;
  const auto update = detail::decode_held_update(bytes, headers);
  if (!update) return;
  protocol::Buffer written;
  detail::encode(*update, written);
  std::vector<HeaderView> headers_again;
  invariant(detail::decode_held_update(written.view(), headers_again).value().size() == update->size(),
            "a suppressed update survives a round trip");
}

void read_unmatched_records(std::string_view bytes) {
  const std::string_view key = take_message(bytes);
  detail::Unmatched unmatched;
  if (!detail::read_unmatched(key, bytes, unmatched)) return;
  std::string all;
  for (const std::string_view value : unmatched.values) all += value;
  invariant(all.size() < bytes.size(), "a list's values lie within it");
}

void read_checkpoint(std::string_view bytes) {
  const auto checkpoint = streams::decode_checkpoint(bytes);
  invariant(!checkpoint || encode(*checkpoint) == bytes, "a checkpoint survives a round trip");
}

void read_packed_headers(std::string_view bytes) {
  std::vector<HeaderView> headers;
  const auto own = streams::unpack_headers(bytes, headers);
  if (!own) return;
  std::string again(*own);
  streams::pack_headers(headers, again, 0);
  std::vector<HeaderView> found;
  invariant(streams::unpack_headers(again, found).value() == *own && found == headers, "headers survive a round trip");
}

constexpr std::array formats{read_changelog_key<StoreKind::window>,
                             read_changelog_key<StoreKind::session>,
                             read_windowed_key,
                             read_foreign_key_message,
                             read_delta,
                             read_held_update,
                             read_unmatched_records,
                             read_checkpoint,
                             read_packed_headers};

/// The input is a format and its bytes.
void read_internal_format(std::string_view input) {
  const auto read = formats[take_choice(input, formats.size())];
  read(input);
}

Inputs internal_format_seeds() {
  Inputs samples(4);
  streams::SessionWindowedSerde<std::string>().serialize({"k\0y"s, {1000, 2000}}, samples[0]);
  detail::SubscriptionSerde::serialize({{}, detail::hash_of("value"), "key", 3}, samples[1]);
  detail::AnswerSerde::serialize({detail::hash_of("value"), "right"}, samples[2]);
  detail::frame_delta(samples[3] = "addedremoved", 0, 5, true);
  const std::vector<HeaderView> headers{{"a", "1"}, {"null", std::nullopt}};
  protocol::Buffer held;
  detail::encode({7, {"topic", 2, 40}, headers, "prior", "prior", "new", 5}, held);
  samples.emplace_back(held.view());
  streams::pack_headers(headers, samples.emplace_back("value"), 0);
  // A timestamp, a side and a key; then a format, a count, and one value after its length and side.
  samples.push_back("\0\0\0\0\0\0\0\7\1key"s + separator + "\1\0\0\0\1\0\0\0\2\1v"s);
  samples.push_back(encode(streams::Checkpoint{.identity = {"cluster"}, .partition_offsets = {1, 2}}));

  Inputs seeds;
  for (std::size_t index = 0; index < formats.size(); ++index) {
    for (const std::string& sample : samples) seeds.push_back(choice(index) + sample);
  }
  return seeds;
}

}  // namespace

constinit const Target commit_metadata_target{"commit_metadata", read_commit_metadata, commit_metadata_seeds};
constinit const Target internal_topics_target{"internal_topics", read_internal_format, internal_format_seeds};

}  // namespace weir::fuzz
