// Whether equal keys have equal bytes and equal partitions, judged by the latest records of a few partitions.

#include <algorithm>

#include <fmt/core.h>

#include "streams/src/group/stored/partitioning.hpp"
#include "streams/src/group/stored/rewritten_key.hpp"
#include "streams/src/group/stored/survey.hpp"

namespace weir::streams {
namespace {

constexpr std::size_t sampled_partitions = 8;
constexpr std::int64_t sampled_offsets = 64;

struct KeyFormat {
  detail::KeyCodec codec{};
  /// What a store puts after the serde's bytes.
  std::size_t suffix = 0;
  bool has_headers = false;
};

std::map<std::string, KeyFormat> key_formats(const TopologyFacts& facts) {
  constexpr std::size_t time_and_sequence = 12;
  constexpr std::size_t end_and_start = 16;
  std::map<std::string, KeyFormat> formats;
  for (const auto& [topic, repartition] : facts.repartitions) formats[topic] = {repartition.key_codec, 0, true};
  for (const auto& [topic, store] : facts.stores) {
    formats[topic] = {store.key_codec};
    if (store.kind == detail::StoreKind::window) formats[topic].suffix = time_and_sequence;
    if (store.kind == detail::StoreKind::session) formats[topic].suffix = end_and_start;
  }
  return formats;
}

bool is_trusted(const Survey& survey, const std::string& topic) {
  const RecordedTopic* entry = survey.next.find(topic);
  return entry != nullptr && entry->is_trusted;
}

TopicReader::Stretches read_tails(Survey& survey, const std::set<std::string>& topics) {
  std::vector<TopicPartition> partitions;
  for (const std::string& topic : topics) {
    for (const TopicPartition& each : survey.partitions_of(topic)) {
      if (survey.topics.at(topic).partitions[each.partition].leader >= 0) partitions.push_back(each);
    }
  }
  OffsetRanges tails;
  std::map<std::string, std::size_t> taken;
  for (const auto& [partition, range] : survey.require_ranges(partitions)) {
    if (range.beginning == range.end || ++taken[partition.topic] > sampled_partitions) continue;
    tails[partition] = {std::max(range.beginning, range.end - sampled_offsets), range.end};
  }
  try {
    // An aborted record's key is as telling as any, and an open transaction must not hold the group up.
    return survey.context.reader.read(tails, IsolationLevel::read_uncommitted, sampled_offsets);
  } catch (const Exception& failure) {
    if (failure.error().recovery() == Recovery::retry || survey.context.stop.stop_requested()) throw;
    // A task reports an unreadable batch better, and only if it needs that batch.
    survey.context.log.warn("cannot sample keys: {}", failure.error().message());
    return {};
  }
}

std::vector<HeaderView> header_views_of(const weir::Record& record) {
  std::vector<HeaderView> views;
  views.reserve(record.headers.size());
  for (const Header& header : record.headers) views.push_back({header.key, header.value});
  return views;
}

/// What `writer` makes of the key that `format` reads in `record`. Empty if that fails.
std::optional<std::string> rewrite(const weir::Record& record, const KeyFormat& format,
                                   const detail::KeyCodec& writer) {
  if (!record.key || record.key->size() < format.suffix) return std::nullopt;
  const std::vector<HeaderView> views = header_views_of(record);
  SerdeHeaders headers(views);
  const std::string_view bytes = std::string_view(*record.key).substr(0, record.key->size() - format.suffix);
  return rewritten_key({record.topic, bytes, format.has_headers ? &headers : nullptr}, format.codec, writer,
                       record.topic);
}

[[noreturn]] void refuse_serde(const Survey& survey, const std::string& topic, const std::string& evidence,
                               bool takes_context = false) {
  const std::string cause = fmt::format(
      "the keys in {} were written by another serde than this topology has there ({}), so equal keys would get two "
      "rows; "
      "pass the serde that wrote them as the key_serde of that store or repartition, which after Java may be its "
      "default.key.serde.{} To go on regardless, run {}",
      topic, evidence,
      takes_context ? " With a schema registry, even a key schema that differs only in a doc or a property has another "
                      "id, and so other bytes."
                    : "",
      survey.accept_command(topic));
  throw Exception(Error(ErrorCode::invalid_topology, cause).with_topic(topic));
}

void check_format(const Survey& survey, const KeyFormat& format, const std::vector<weir::Record>& records,
                  const TopicPartition& partition) {
  for (const weir::Record& record : records) {
    if (!record.key || !record.value) continue;
    const auto again = rewrite(record, format, format.codec);
    if (again && again->size() + format.suffix == record.key->size() && record.key->starts_with(*again)) continue;
    refuse_serde(survey, partition.topic,
                 fmt::format("see offset {} of partition {}", record.offset, partition.partition),
                 format.codec.takes_context);
  }
}

void add_keys(const Survey& survey, const TopicReader::Stretches& tails, KeySample& sample) {
  for (const TopicPartition& partition : survey.partitions_of(sample.topic)) {
    if (sample.is_hashed_by_streams || !tails.contains(partition)) continue;
    for (const weir::Record& record : tails.at(partition)) {
      const std::vector<HeaderView> headers = header_views_of(record);
      sample.add(record.key, SerdeHeaders(headers), partition.partition);
    }
  }
}

/// A serde like that of strings reads any bytes. But what it makes of another's bytes is not the key that the task has
/// read, and so hashes to another partition.
void check_origin(const Survey& survey, const TopicReader::Stretches& tails, const std::string& changelog,
                  const KeyFormat& format) {
  const TopologyFacts& facts = survey.context.facts;
  const StoreFacts& store = facts.stores.at(changelog);
  KeySample origin{store.origin,
                   facts.repartitions.contains(store.origin) && !facts.repartitions.at(store.origin).has_partitioner};
  add_keys(survey, tails, origin);
  KeySample rows{changelog};
  for (const TopicPartition& partition : survey.partitions_of(changelog)) {
    if (!tails.contains(partition)) continue;
    for (const weir::Record& record : tails.at(partition)) {
      const auto key = rewrite(record, format, store.origin_codec);
      if (key && !key->empty()) rows.keys[*key].insert(partition.partition);
    }
  }
  if (!defies_hash_of(rows, origin, static_cast<std::int32_t>(survey.partitions_of(store.origin).size()))) return;
  refuse_serde(survey, changelog, fmt::format("they are not in the partitions that {} has them in", store.origin));
}

}  // namespace

void check_keys(Survey& survey) {
  // At a start, anything may have been written meanwhile. Later, only a topic that is new can bring news.
  const auto is_due = [&](const std::string& topic) {
    return survey.topics.contains(topic) && (survey.owned.empty() || survey.past.find(topic) == nullptr);
  };
  auto formats = key_formats(survey.context.facts);
  std::erase_if(formats, [&](const auto& entry) {
    return entry.second.codec.type == nullptr || !is_due(entry.first) || is_trusted(survey, entry.first);
  });
  auto joins = joined_sides(survey.layout, survey.context.facts);
  for (auto& sides : joins) std::erase_if(sides, [&](const KeySample& side) { return is_trusted(survey, side.topic); });
  std::erase_if(joins, [&](const auto& sides) {
    return sides.size() < 2 || std::ranges::none_of(sides, is_due, &KeySample::topic);
  });

  // Only for a store that is taken over, since a producer may also have changed its partitioner.
  std::set<std::string> inherited;
  std::set<std::string> topics;
  for (const auto& [topic, format] : formats) {
    topics.insert(topic);
    const auto store = survey.context.facts.stores.find(topic);
    if (store == survey.context.facts.stores.end() || store->second.origin.empty()) continue;
    if (survey.past.find(topic) != nullptr) continue;
    inherited.insert(topic);
    topics.insert(store->second.origin);
  }
  for (const auto& sides : joins) {
    for (const KeySample& side : sides) {
      if (!side.is_hashed_by_streams) topics.insert(side.topic);
    }
  }
  const TopicReader::Stretches tails = read_tails(survey, topics);

  for (const auto& [partition, records] : tails) {
    if (formats.contains(partition.topic)) check_format(survey, formats.at(partition.topic), records, partition);
  }
  for (const std::string& changelog : inherited) check_origin(survey, tails, changelog, formats.at(changelog));
  for (auto& sides : joins) {
    std::int32_t partitions = 0;
    for (KeySample& side : sides) {
      partitions = std::max(partitions, static_cast<std::int32_t>(survey.partitions_of(side.topic).size()));
      add_keys(survey, tails, side);
    }
    if (auto refusal = find_misplaced_keys(sides, partitions, survey.application_id())) throw Exception(*refusal);
  }
}

}  // namespace weir::streams
