#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>

#include <absl/strings/escaping.h>
#include <endian.h>

#include <weir/admin.hpp>

// A task's commits say what they need of its changelogs, and a task that does not find that refuses to start. A waiver
// takes it back. streams/src/restore/changelog_marks.cpp has the format; the command does not link that, so as to work
// without Streams and RocksDB.

namespace weir::cli {

inline std::string big_endian_bytes(std::uint32_t number) {
  const std::uint32_t stored = htobe32(number);
  return {reinterpret_cast<const char*>(&stored), sizeof(stored)};
}

/// Metadata that is not Streams' comes back as it is.
inline std::string with_waiver(const std::string& metadata, const std::string& changelog) {
  // The version and the partition's time, which the count of entries may follow.
  constexpr std::size_t head = 9;
  std::string bytes;
  if (!absl::Base64Unescape(metadata, &bytes) || bytes.size() < head || (bytes[0] != 1 && bytes[0] != 2))
    return metadata;
  bytes[0] = 2;
  if (bytes.size() < head + sizeof(std::uint32_t)) bytes.resize(head + sizeof(std::uint32_t));
  std::uint32_t entries = 0;
  std::memcpy(&entries, &bytes[head], sizeof(entries));
  bytes.replace(head, sizeof(entries), big_endian_bytes(be32toh(entries) + 1));
  const std::string key = "~!" + changelog;
  return absl::Base64Escape(bytes + big_endian_bytes(static_cast<std::uint32_t>(key.size())) + key +
                            std::string(sizeof(std::int64_t), 0));
}

/// Lets the application's tasks go on with whatever those of `topics` hold that are changelogs. It must be stopped.
inline Result<void> waive_changelogs(Admin& admin, const std::string& application, std::span<const std::string> topics,
                                     const Wait& wait) {
  auto offsets = admin.list_group_offsets(application, wait);
  if (!offsets) return offsets.error();
  Offsets changed;
  for (auto& [partition, committed] : *offsets) {
    const std::string before = committed.metadata;
    for (const std::string& topic : topics) {
      if (topic.ends_with("-changelog")) committed.metadata = with_waiver(committed.metadata, topic);
    }
    if (committed.metadata != before) changed[partition] = committed;
  }
  const auto altered = admin.alter_group_offsets(application, changed, wait);
  if (!altered) return altered.error().with_context("cannot change the offsets; stop all instances first");
  return {};
}

}  // namespace weir::cli
