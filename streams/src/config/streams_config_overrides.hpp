#pragma once

#include <set>
#include <string_view>

#include <weir/streams/client_overrides.hpp>

namespace weir::streams {

/// `base`, with what `overrides` sets.
ClientConfig merged(ClientConfig base, const ClientOverrides& overrides);
ConsumerConfig merged(ConsumerConfig base, const ConsumerOverrides& overrides);
ProducerConfig merged(ProducerConfig base, const ProducerOverrides& overrides);

using KeyNames = std::set<std::string_view>;

/// The members of `config` that differ from `base`, and those whose keys are `named`, whatever their values.
ClientOverrides overrides_in(const ClientConfig& config, const ClientConfig& base, const KeyNames& named);
ConsumerOverrides overrides_in(const ConsumerConfig& config, const ConsumerConfig& base, const KeyNames& named);
ProducerOverrides overrides_in(const ProducerConfig& config, const ProducerConfig& base, const KeyNames& named);

}  // namespace weir::streams
