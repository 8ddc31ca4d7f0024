#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <weir/streams/detail/graph/graph.hpp>

#include "consumer/src/topic_pattern.hpp"

namespace weir::streams {

/// What some sources read.
struct SourceTopics {
  std::vector<std::string> names{};
  std::vector<consumer::TopicPattern> patterns{};

  void add(const detail::NodeSpec& source) {
    names.insert(names.end(), source.topics.begin(), source.topics.end());
    if (!source.pattern.empty()) patterns.push_back(consumer::TopicPattern::compile(source.pattern).value());
  }

  bool includes(const std::string& topic) const {
    return std::ranges::count(names, topic) > 0 ||
           std::ranges::any_of(patterns, [&](const consumer::TopicPattern& pattern) { return pattern.matches(topic); });
  }
};

}  // namespace weir::streams
