#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include <weir/streams/detail/store/key_codec.hpp>
#include <weir/streams/detail/store/store_layout.hpp>

#include "streams/src/topology/topology_layout.hpp"

namespace weir::streams {

struct Plan;

struct StoreFacts {
  std::string name{};
  std::int32_t subtopology = 0;
  detail::StoreKind kind = detail::StoreKind::key_value;
  /// Those that were chosen for this store.
  TopicConfigs configs{};
  /// The named input topics that lead to it.
  std::set<std::string> feeds{};
  detail::KeyCodec key_codec{};
  /// If its keys are those of the one topic that its task reads: that topic, and how its source reads keys.
  std::string origin{};
  detail::KeyCodec origin_codec{};
};

struct RepartitionFacts {
  bool has_partitioner = false;
  bool returns_to_sender = false;
  detail::KeyCodec key_codec{};
};

/// What the checks on stored state need to know of a topology.
struct TopologyFacts {
  TopologyLayout layout{};
  /// These two are by topic.
  std::map<std::string, StoreFacts> stores{};
  std::map<std::string, RepartitionFacts> repartitions{};
  /// How the named input topics' keys are read, where that takes a context.
  std::map<std::string, detail::KeyCodec> input_codecs{};
  /// The user's topics that it names.
  std::set<std::string> sources{};
  std::set<std::string> sinks{};
  bool computes_sinks = false;
};

TopologyFacts facts_of(const Plan& plan);

}  // namespace weir::streams
