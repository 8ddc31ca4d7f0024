#pragma once

#include <functional>
#include <string>
#include <string_view>

#include <weir/streams.hpp>

#include "tests/conformance/consumer/consuming.hpp"

namespace weir::test {

/// As `consumer_config`, in a new group under either protocol, and with auto-commit.
ConsumerConfig member_config(GroupProtocol protocol, ClientConfig cluster);

/// Counts by key in the store "counts", and first shows each value to `on_value`, if that is set.
streams::Topology counting(const std::string& input, const std::function<void(std::string_view)>& on_value = {});

/// Appends one record with a key to each partition.
void write_keyed(const std::string& topic, std::int32_t partitions);

}  // namespace weir::test
