#pragma once

#include <cstdint>
#include <random>

#include <weir/topic_partition.hpp>

#include "testing/src/cluster/base/agenda.hpp"
#include "testing/src/cluster/base/settings.hpp"

namespace weir::testing::model {

/// What all parts of the model share.
struct Context {
  Settings settings;
  Agenda agenda;
  std::mt19937_64 random;

  /// Never zero, and as in Kafka its text does not start with a dash.
  Uuid new_id() {
    Uuid id;
    for (std::uint8_t& byte : id.bytes) byte = static_cast<std::uint8_t>(random());
    id.bytes[0] = static_cast<std::uint8_t>((id.bytes[0] & 0x7f) | 1);
    return id;
  }
};

}  // namespace weir::testing::model
