#include "streams/src/group/takeover_guard.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace weir::streams {
namespace {

using Names = std::set<std::string>;

constexpr std::string_view changelog_suffix = "-changelog";

/// Tells an application's changelogs from those of another whose id is longer: "word-count-x-changelog" may hold the
/// store "count-x" of "word", or the store "x" of "word-count".
struct Evidence {
  std::string application_id;
  PartitionCounts topics{};
  /// What the application reads, or has committed offsets on.
  Names inputs{};
  Names groups{};

  bool is_ours(const std::string& changelog) const {
    // An aggregation's repartition topic is named after its store, and whoever reads that owns both.
    const std::string sibling = changelog.substr(0, changelog.size() - changelog_suffix.size()) + "-repartition";
    if (topics.contains(sibling)) return inputs.contains(sibling);

    const auto is_closer_owner = [&](const std::string& group) {
      return group.size() > application_id.size() && is_named_like(changelog, group, changelog_suffix);
    };
    // A changelog has as many partitions as one of its task's inputs.
    const auto has_same_size = [&](const std::string& input) {
      return topics.contains(input) && topics.at(input) == topics.at(changelog);
    };
    return std::ranges::none_of(groups, is_closer_owner) && std::ranges::any_of(inputs, has_same_size);
  }
};

Result<Names> unexpected_changelogs(const std::string& application_id, const TopologyLayout& layout,
                                    const Names& expected, TopicAdmin& admin) {
  auto committed = admin.committed_topics(application_id);
  if (!committed || committed->empty()) return committed;
  auto topics = admin.all_topics();
  if (!topics) return topics.error();
  Evidence evidence{application_id, std::move(*topics), std::move(*committed)};
  for (const SubtopologyLayout& subtopology : layout.subtopologies) {
    for (std::string& topic : input_topics(subtopology)) evidence.inputs.insert(std::move(topic));
  }

  Names found;
  for (const auto& [topic, partitions] : evidence.topics) {
    if (expected.contains(topic) || evidence.inputs.contains(topic)) continue;
    if (is_named_like(topic, application_id, changelog_suffix)) found.insert(topic);
  }
  if (found.empty()) return found;
  auto groups = admin.group_ids();
  if (!groups) return groups;
  evidence.groups = std::move(*groups);
  std::erase_if(found, [&](const std::string& topic) { return !evidence.is_ours(topic); });
  return found;
}

}  // namespace

Result<void> check_changelogs(const std::string& application_id, const TopologyLayout& layout,
                              std::span<const NewTopic> missing, TopicAdmin& admin) {
  Names expected;
  for (const SubtopologyLayout& subtopology : layout.subtopologies) {
    for (const ChangelogTopic& changelog : subtopology.changelogs) expected.insert(changelog.name);
  }
  Names absent;
  for (const NewTopic& topic : missing) {
    if (expected.contains(topic.name)) absent.insert(topic.name);
  }
  if (absent.empty()) return {};

  const auto unexpected = unexpected_changelogs(application_id, layout, expected, admin);
  if (!unexpected) return unexpected.error().with_context("cannot check for the changelogs of renamed stores");
  if (unexpected->empty()) return {};
  return store_seems_renamed(application_id, absent, *unexpected);
}

Error store_seems_renamed(const std::string& application_id, const Names& missing, const Names& unused) {
  // The cure comes first, since a long cause is cut short.
  const std::string cause = fmt::format(
      "a store seems to have been renamed, and would start empty although '{}' has committed offsets; give it its old "
      "name, or set allow.missing.changelogs=true to go ahead. Missing: {}. Not used by this topology: {}",
      application_id, fmt::join(missing, ", "), fmt::join(unused, ", "));
  return Error(ErrorCode::invalid_topology, cause).with_topic(*missing.begin());
}

Error explain_refusal(const Error& error, const std::string& application_id) {
  if (error.code() != ErrorCode::inconsistent_group_protocol) return error;
  return {error.code(),
          fmt::format("the group '{}' has members that are not Weir Streams instances, such as a Java Kafka Streams "
                      "application with the same application.id; stop them all, and wait out their "
                      "session.timeout.ms, since Java does not leave the group when it closes",
                      application_id)};
}

}  // namespace weir::streams
