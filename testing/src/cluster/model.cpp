#include "testing/src/cluster/model.hpp"

#include <string>
#include <utility>

namespace weir::testing::model {

Model::Model(Settings settings, std::span<const std::int32_t> ports, Now start, std::uint64_t seed)
    : context{std::move(settings), Agenda(start), std::mt19937_64(seed)},
      controller(context, codec, ports,
                 {.leaders_changed = [this](std::span<Partition* const> changed) { follow_leaders(changed); },
                  .topic_deleted = [this](const std::string& topic) { groups.forget_topic(topic); }}) {}

void Model::set_status(std::int32_t broker, Broker::Status status) {
  if (status == Broker::Status::stopped) fetches.forget_sessions(broker);
  controller.set_status(broker, status);
}

void Model::follow_leaders(std::span<Partition* const> changed) {
  for (const Partition* partition : changed) {
    if (partition->name().topic == controller.topic_of(Coordinator::group).name) groups.move(*partition);
  }
  transactions.resume();
}

}  // namespace weir::testing::model
