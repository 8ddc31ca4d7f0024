#pragma once

#include <cstdint>
#include <span>

#include "testing/src/cluster/base/context.hpp"
#include "testing/src/cluster/coordinators/groups.hpp"
#include "testing/src/cluster/coordinators/transactions.hpp"
#include "testing/src/cluster/log/batch.hpp"
#include "testing/src/cluster/topics/controller.hpp"
#include "testing/src/cluster/topics/fetches.hpp"

namespace weir::testing::model {

/// All the state of a cluster. It has no I/O, thread or time of its own: `context.agenda` is told the time, and says
/// when it next needs to be. The same seed, times and requests give the same answers.
struct Model {
  /// Takes a port for each broker.
  Model(Settings settings, std::span<const std::int32_t> ports, Now start, std::uint64_t seed);

  void set_status(std::int32_t broker, Broker::Status status);

  Context context;
  BatchCodec codec;
  Controller controller;
  Groups groups{context, controller};
  Transactions transactions{context, controller, groups};
  Fetches fetches{context, controller};

 private:
  void follow_leaders(std::span<Partition* const> changed);
};

}  // namespace weir::testing::model
