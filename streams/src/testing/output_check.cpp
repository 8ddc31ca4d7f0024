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

/// Finds whether a table's updates can reach a node, through any number of topics.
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

  bool reaches(const detail::NodeSpec& sink) const {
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
  static bool gives_updates(const detail::NodeSpec& node) {
    return !node.table.empty() || (node.role == detail::Role::custom && !node.stores.empty());
  }

  std::map<std::string, const detail::NodeSpec*> nodes_;
  std::multimap<std::string, const detail::NodeSpec*> writers_;
};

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

std::optional<std::string> difference_in_records(const std::vector<weir::Record>& actual,
                                                 const std::vector<weir::Record>& expected, bool may_repeat) {
  std::map<std::pair<Bytes, Bytes>, std::pair<std::int64_t, std::int64_t>> counts;
  for (const weir::Record& record : actual) ++counts[{record.key, record.value}].first;
  for (const weir::Record& record : expected) ++counts[{record.key, record.value}].second;
  for (const auto& [record, count] : counts) {
    const auto [with_faults, without] = count;
    if (with_faults == without || (may_repeat && without > 0 && with_faults > without)) continue;
    return fmt::format("the record with key {} and value {} is there {} times, but {} times without faults",
                       in_quotes(record.first), in_quotes(record.second), with_faults, without);
  }
  return std::nullopt;
}

std::optional<std::string> difference_in_last_values(const std::vector<weir::Record>& actual,
                                                     const std::vector<weir::Record>& expected) {
  std::map<Bytes, std::pair<Bytes, Bytes>> rows;
  for (const weir::Record& record : actual) rows[record.key].first = record.value;
  for (const weir::Record& record : expected) rows[record.key].second = record.value;
  for (const auto& [key, values] : rows) {
    if (values.first == values.second) continue;
    return fmt::format("the last value of key {} is {}, but {} without faults", in_quotes(key), in_quotes(values.first),
                       in_quotes(values.second));
  }
  return std::nullopt;
}

}  // namespace

std::map<std::string, Comparison> default_comparisons(const Plan& plan) {
  const UpdateFlow updates(plan);
  std::map<std::string, Comparison> comparisons;
  for (const Subtopology& part : plan.subtopologies) {
    for (const detail::NodeSpec& node : part.nodes) {
      if (node.kind != detail::NodeKind::sink || node.repartition) continue;
      Comparison& comparison = comparisons[node.topics.empty() ? "" : node.topics.front()];
      if (updates.reaches(node)) comparison = Comparison::last_values;
    }
  }
  return comparisons;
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
