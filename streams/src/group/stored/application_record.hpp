#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include <weir/result.hpp>
#include <weir/topic_partition.hpp>

namespace weir::streams {

// What an application knows of its topics. It is stored in Kafka, so every later release must read it, and
// `weir streams reset` reads it too.
//
// It is text, so that `weir consume` shows it. Each line has a kind, a name, and any number of `key=value`, parted by
// spaces. The first is `version 1`. A reader skips the kinds and keys that it does not know, so the version rises only
// with a change that older releases must not overlook.

enum class TopicRole { input, repartition, changelog };

struct RecordedTopic {
  TopicRole role = TopicRole::input;
  /// Empty if the brokers give none.
  std::string id{};
  std::int32_t partitions = 0;
  /// The topology no longer uses it.
  bool is_retired = false;
  /// Its keys are not checked, because somebody has accepted them.
  bool is_trusted = false;

  /// The partitions on which the group has had an offset.
  std::set<std::int32_t> started{};
  /// Where the others start, unless that is their beginning.
  std::map<std::int32_t, std::int64_t> starts{};
  /// Of a retired repartition topic: the sum of its end offsets when it was found to have no unread records.
  std::int64_t drained_at = 0;

  /// Of a changelog that replaces a lost one: the partitions for which no task has found a copy of the store yet.
  std::set<std::int32_t> unfilled{};
  /// Of a changelog: the sum of its beginning offsets that is known to be harmless.
  std::int64_t begins_at = 0;
  /// Of a changelog: "key-value", "window" or "session", and the input topics that lead to its store.
  std::string store_kind{};
  std::set<std::string> feeds{};

  friend bool operator==(const RecordedTopic&, const RecordedTopic&) = default;
};

struct ApplicationRecord {
  /// The place that it was written for. Anywhere else it is void: there it has lost a race, or is a mirror's copy.
  std::string home_id{};
  std::int64_t home_offset = 0;
  std::map<std::string, RecordedTopic> topics{};
  /// The regular expressions of its sources.
  std::set<std::string> patterns{};

  const RecordedTopic* find(const std::string& topic) const;

  friend bool operator==(const ApplicationRecord&, const ApplicationRecord&) = default;
};

std::string encode_record(const ApplicationRecord& record);
Result<ApplicationRecord> decode_record(std::string_view text);

/// A note is a record in which a member lists only the partitions that it has `started`, or as `unfilled` those that it
/// is filling. It counts for the topics whose ids are still the same.
void apply_note(ApplicationRecord& record, const ApplicationRecord& note);

/// As `RecordedTopic::id` has it.
std::string id_text(const Uuid& id);
/// Without ids, two topics of one name cannot be told apart.
inline bool ids_differ(const std::string& a, const std::string& b) { return !a.empty() && !b.empty() && a != b; }

/// The ending makes Java's reset tool delete the topic, and hides it from the patterns of release 0.1. That release
/// would take one that ends in "-changelog" for the trace of a renamed store.
inline constexpr std::string_view record_topic_suffix = "-weir-record-repartition";

}  // namespace weir::streams
