#include "streams/src/testing/output_check.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>

#include <fmt/core.h>

#include <weir/text.hpp>

#include "protocol/src/big_endian.hpp"

namespace weir::streams {
namespace {

using Bytes = std::optional<std::string>;

/// Finds whether some node's updates can reach a sink, through any number of topics.
class UpdateFlow {
 public:
  explicit UpdateFlow(const Plan& plan) {
    for (const Subtopology& part : plan.subtopologies) {
      for (const detail::NodeSpec& node : part.nodes) {
        nodes_[node.name] = &node;
        if (node.kind == detail::NodeKind::sink && !node.topics.empty()) writers_.emplace(node.topics.front(), &node);
      }
    }
  }

  bool reaches(const detail::NodeSpec& sink, bool (*gives_updates)(const detail::NodeSpec&)) const {
    std::set<std::string> seen;
    std::vector<const detail::NodeSpec*> open{&sink};
    while (!open.empty()) {
      const detail::NodeSpec& node = *open.back();
      open.pop_back();
      if (!seen.insert(node.name).second || node.gives_final_results) continue;
      if (gives_updates(node)) return true;
      for (const std::string& parent : node.parents) open.push_back(nodes_.at(parent));
      if (node.kind != detail::NodeKind::source) continue;
      for (const std::string& topic : node.topics) {
        for (auto [next, end] = writers_.equal_range(topic); next != end; ++next) open.push_back(next->second);
      }
    }
    return false;
  }

 private:
  std::map<std::string, const detail::NodeSpec*> nodes_;
  std::multimap<std::string, const detail::NodeSpec*> writers_;
};

bool writes_a_table(const detail::NodeSpec& node) { return !node.table.empty(); }
bool keeps_own_state(const detail::NodeSpec& node) { return node.role == detail::Role::custom && !node.stores.empty(); }

std::string in_quotes(const Bytes& bytes) {
  constexpr std::size_t longest = 80;
  if (!bytes) return "null";
  const std::string shown = bytes->substr(0, longest);
  // Most likely a built-in integer, which nobody reads in hex.
  if (bytes->size() == sizeof(std::int64_t) && printable(shown) != shown) {
    return fmt::format("\"{}\" ({})", printable(shown), protocol::load_big_endian<std::int64_t>(shown.data()));
  }
  return fmt::format("\"{}\"{}", printable(shown), bytes->size() > longest ? "..." : "");
}

std::string times(std::int64_t count) {
  if (count == 0) return "missing";
  return count == 1 ? "there once" : fmt::format("there {} times", count);
}

std::string place_of(const weir::Record* record) {
  return record != nullptr ? fmt::format(" (partition {}, offset {})", record->partition, record->offset) : "";
}

std::optional<std::string> difference_in_records(const std::vector<weir::Record>& actual,
                                                 const std::vector<weir::Record>& expected, bool may_repeat) {
  struct Tally {
    std::int64_t with_faults = 0;
    std::int64_t without = 0;
    const weir::Record* last = nullptr;
  };
  std::map<std::pair<Bytes, Bytes>, Tally> tallies;
  for (const weir::Record& record : actual) {
    Tally& tally = tallies[{record.key, record.value}];
    ++tally.with_faults;
    tally.last = &record;
  }
  for (const weir::Record& record : expected) ++tallies[{record.key, record.value}].without;
  for (const auto& [record, tally] : tallies) {
    const bool is_repeated = tally.without > 0 && tally.with_faults > tally.without;
    if (tally.with_faults == tally.without || (may_repeat && is_repeated)) continue;
    return fmt::format("the record with key {} and value {} is {}{}, but {} without faults", in_quotes(record.first),
                       in_quotes(record.second), times(tally.with_faults), place_of(tally.last), times(tally.without));
  }
  return std::nullopt;
}

std::optional<std::string> difference_in_last_values(const std::vector<weir::Record>& actual,
                                                     const std::vector<weir::Record>& expected) {
  std::map<Bytes, std::pair<const weir::Record*, const weir::Record*>> rows;
  for (const weir::Record& record : actual) rows[record.key].first = &record;
  for (const weir::Record& record : expected) rows[record.key].second = &record;
  // A row that was deleted is as good as one that never was.
  const auto value_of = [](const weir::Record* last) { return last != nullptr ? last->value : std::nullopt; };
  const auto text_of = [](const weir::Record* last) { return last != nullptr ? in_quotes(last->value) : "missing"; };
  for (const auto& [key, lasts] : rows) {
    if (value_of(lasts.first) == value_of(lasts.second)) continue;
    return fmt::format("the last value of key {} is {}{}, but {} without faults", in_quotes(key), text_of(lasts.first),
                       place_of(lasts.first), text_of(lasts.second));
  }
  return std::nullopt;
}

}  // namespace

std::map<std::string, OutputKind> kinds_of_outputs(const Plan& plan) {
  const UpdateFlow updates(plan);
  std::map<std::string, OutputKind> kinds;
  for (const Subtopology& part : plan.subtopologies) {
    for (const detail::NodeSpec& node : part.nodes) {
      if (node.kind != detail::NodeKind::sink || node.repartition) continue;
      OutputKind& kind = kinds[node.topics.empty() ? "" : node.topics.front()];
      kind.follows_a_table |= updates.reaches(node, writes_a_table);
      if (kind.follows_a_table || updates.reaches(node, keeps_own_state)) kind.comparison = Comparison::last_values;
    }
  }
  return kinds;
}

std::optional<std::string> find_difference(const std::vector<weir::Record>& actual,
                                           const std::vector<weir::Record>& expected, Comparison comparison,
                                           bool may_repeat) {
  if (comparison == Comparison::none) return std::nullopt;
  auto difference = difference_in_records(actual, expected, may_repeat);
  // Equal records pass in any case: which of a key's came last may depend on the order in which tasks wrote them.
  return difference && comparison == Comparison::last_values ? difference_in_last_values(actual, expected) : difference;
}

}  // namespace weir::streams
