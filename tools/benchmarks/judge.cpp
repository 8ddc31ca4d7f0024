#include "tools/benchmarks/judge.hpp"

#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "tools/benchmarks/input.hpp"
#include "tools/benchmarks/murmur2.hpp"
#include "tools/benchmarks/payload.hpp"
#include "tools/benchmarks/topics.hpp"
#include "tools/benchmarks/topologies.hpp"

namespace weir::bench {
namespace {

/// A window's key in a changelog ends in a sequence number, which is 0 except in a join of streams.
constexpr std::string_view no_sequence{"\0\0\0\0", 4};

std::uint64_t hash_of(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

bool is_windowed(const Job& job) { return job.topology == "window" || job.topology == "json-window"; }

bool aggregates(const Job& job) { return is_windowed(job) || job.topology == "count" || job.topology == "repartition"; }

/// Keeps only hashes, so that millions of keys take little time.
class LastValues {
 public:
  void put(std::string_view key, std::string_view value) { values_[hash_of(key)] = hash_of(value); }

  Tally tally() const {
    Tally result{.records = values_.size()};
    for (const auto& [key, value] : values_) result.checksum += (key | 1) * value;
    return result;
  }

 private:
  absl::flat_hash_map<std::uint64_t, std::uint64_t> values_;
};

Tally expected_aggregates(const Job& job, bool in_changelog) {
  constexpr std::int64_t size = std::chrono::milliseconds(window_size).count();
  const bool windowed = is_windowed(job);
  const bool regroups = job.topology == "repartition";
  absl::flat_hash_map<std::uint64_t, Totals> rows;
  std::string key;
  make_input(job, [&](const Input& input) {
    key = regroups ? group_of(input.key) : input.key;
    if (windowed) key.append(big_endian(input.time / size * size)).append(in_changelog ? no_sequence : "");
    rows[hash_of(key)].add(input.purchase != nullptr ? *input.purchase : Purchase());
  });
  const std::int64_t start = job.history != 0 ? restored_count : 0;
  const bool as_json = job.input == "purchases";
  Tally tally{.records = rows.size()};
  for (const auto& [hash, totals] : rows) {
    tally.checksum += (hash | 1) * hash_of(as_json ? reference_text(totals) : big_endian(start + totals.purchases));
  }
  return tally;
}

Tally expected_joins(const Job& job) {
  absl::flat_hash_map<std::string, std::string> table;
  make_table(job, [&](std::string_view key, std::string_view value) { table[std::string(key)] = value; });
  Tally tally;
  std::string joined;
  make_input(job, [&](const Input& input) {
    if (input.is_other) return digest(tally, input.key, joined.append(input.value, 0, kept_bytes));
    joined.assign(input.value, 0, kept_bytes);
    if (!table.empty()) digest(tally, input.key, joined.append(table.at(std::string(input.key)), 0, kept_bytes));
  });
  return tally;
}

/// Producers must also choose Java's partition.
void digest_produced(Tally& tally, std::uint64_t partition, std::string_view key, std::string_view value) {
  digest(tally, key, value);
  tally.checksum += partition * hash_of(key);
}

Tally expected_output(const Job& job) {
  if (aggregates(job)) return expected_aggregates(job, false);
  if (job.topology == "join" || job.topology == "join-streams") return expected_joins(job);
  Tally tally;
  if (job.topology == "filter-map") {
    make_input(job, [&](const Input& input) {
      if (passes_filter(input.key)) digest(tally, input.key, input.value.substr(0, kept_bytes));
    });
  } else if (job.topology == "json-map") {
    absl::flat_hash_map<const Purchase*, std::string> texts;
    make_input(job, [&](const Input& input) {
      std::string& text = texts[input.purchase];
      if (text.empty()) text = reference_text(discounted(*input.purchase));
      digest(tally, input.key, text);
    });
  } else if (job.topology == "avro-map") {
    absl::flat_hash_map<const Order*, std::string> documents;
    make_input(job, [&](const Input& input) {
      std::string& bytes = documents[input.order];
      if (bytes.empty()) bytes = reference_bytes(discounted(*input.order));
      digest(tally, input.key, bytes);
    });
  } else {
    for (PayloadFile payloads(job); tally.records < job.records;) {
      const auto [key, value] = payloads.next();
      digest_produced(tally, partition_of(key, job.partitions), key, value);
    }
  }
  return tally;
}

std::string side_of_join(bool is_other) { return is_other ? "other" : "this"; }

}  // namespace

void expect(const Job& job) { Stopwatch().stop(expected_output(job)); }

void read_back(const Job& job) {
  Tally tally;
  LastValues table;
  const bool is_table = aggregates(job);
  read_topic(job, job.output(), [&](const RecordView& record) {
    if (is_table) {
      table.put(record.key.value(), record.value.value());
    } else if (job.topology.empty()) {
      digest_produced(tally, record.partition, record.key.value(), record.value.value());
    } else {
      digest(tally, record.key.value(), record.value.value());
    }
  });
  Stopwatch().stop(is_table ? table.tally() : tally);
}

void expect_changelogs(const Job& job) {
  Tally tally;
  if (aggregates(job)) {
    tally = expected_aggregates(job, true);
  } else if (job.topology == "join") {
    make_table(job, [&](std::string_view key, std::string_view value) { digest(tally, key, value); });
  } else if (job.topology == "join-streams") {
    make_input(job, [&](const Input& input) {
      digest(tally, side_of_join(input.is_other).append(input.key).append(big_endian(input.time)), input.value);
    });
  }
  Stopwatch().stop(tally);
}

void read_changelogs(const Job& job) {
  Tally tally;
  if (aggregates(job) || job.topology == "join") {
    LastValues table;
    read_topic(job, job.run + "-store-changelog", [&](const RecordView& record) {
      if (job.history == 0 || record.timestamp != before_input) table.put(record.key.value(), record.value.value());
    });
    tally = table.tally();
  } else if (job.topology == "join-streams") {
    for (const bool is_other : {false, true}) {
      const std::string side = side_of_join(is_other);
      read_topic(job, job.run + "-store-" + side + "-join-store-changelog", [&](const RecordView& record) {
        const std::string_view key = record.key.value();
        digest(tally, std::string(side).append(key, 0, key.size() - no_sequence.size()), record.value.value());
      });
    }
  }
  Stopwatch().stop(tally);
}

}  // namespace weir::bench
