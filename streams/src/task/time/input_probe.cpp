#include "streams/src/task/time/input_probe.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace weir::streams {
namespace {

SourceTopics sources_of(const Subtopology& subtopology) {
  SourceTopics sources;
  for (const detail::NodeSpec& node : subtopology.nodes) {
    if (node.kind == detail::NodeKind::source) sources.add(node);
  }
  return sources;
}

bool feeds(const Subtopology& subtopology, const SourceTopics& sources) {
  return std::ranges::any_of(subtopology.nodes, [&](const detail::NodeSpec& node) {
    return node.kind == detail::NodeKind::sink && !node.topics.empty() && sources.includes(node.topics.front());
  });
}

void add_stages(const Plan& plan, std::size_t index, std::set<std::size_t>& seen, std::vector<SourceTopics>& stages) {
  if (!seen.insert(index).second) return;
  SourceTopics sources = sources_of(plan.subtopologies[index]);
  for (std::size_t other = 0; other < plan.subtopologies.size(); ++other) {
    if (feeds(plan.subtopologies[other], sources)) add_stages(plan, other, seen, stages);
  }
  stages.push_back(std::move(sources));
}

}  // namespace

std::vector<SourceTopics> sources_leading_to(const Plan& plan, std::int32_t subtopology) {
  std::set<std::size_t> seen;
  std::vector<SourceTopics> stages;
  add_stages(plan, subtopology, seen, stages);
  return stages;
}

InputProbe::InputProbe(std::vector<SourceTopics> stages, std::int64_t patience, Timestamp unbroken_since)
    : stages_(std::move(stages)),
      next_{.as_of = unbroken_since, .unbroken_since = unbroken_since, .patience = patience} {}

std::shared_ptr<const Horizon> InputProbe::step(OffsetSource& source, Timestamp now) {
  if (noted_ == 0) {
    // The wall clock may also have been set.
    if (std::exchange(broken_, false) || now < next_.as_of || now - next_.as_of > next_.patience) {
      next_.unbroken_since = now;
    }
    next_.as_of = now;
  }
  const auto finished = finish_round(source);
  if (finished && !*finished) return nullptr;
  noted_ = 0;
  broken_ = !finished;
  return finished ? std::make_shared<const Horizon>(next_) : nullptr;
}

Result<bool> InputProbe::finish_round(OffsetSource& source) {
  for (; noted_ < stages_.size(); ++noted_) {
    if (noted_ > 0) {
      if (auto consumed = are_consumed(source); !consumed || !*consumed) return consumed;
    }
    auto ends = source.ends(stages_[noted_]);
    if (!ends) return ends.error();
    next_.ends = std::move(*ends);
  }
  return true;
}

Result<bool> InputProbe::are_consumed(OffsetSource& source) const {
  const auto committed = source.committed();
  if (!committed) return committed.error();
  std::vector<TopicPartition> behind;
  for (const auto& [partition, end] : next_.ends) {
    const auto found = committed->find(partition);
    if (end > (found != committed->end() ? found->second.offset : 0)) behind.push_back(partition);
  }
  if (behind.empty()) return true;
  auto beginnings = source.beginnings(behind);
  if (!beginnings) return beginnings.error();
  return std::ranges::all_of(behind, [&](const auto& each) { return (*beginnings)[each] >= next_.ends.at(each); });
}

}  // namespace weir::streams
