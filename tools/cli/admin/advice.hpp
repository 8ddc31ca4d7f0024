#pragma once

#include <string>
#include <string_view>

#include <weir/probe.hpp>

namespace weir::cli {

/// What to change so that a probe gets past this failure.
std::string_view advice_for(const BrokerProbe::Failure& failure);

/// What to change on a broker that advertises an address which does not lead to it, although `bootstrap` answers.
std::string listener_advice(const BrokerDescription& broker, const BrokerProbe& advertised,
                            const BrokerProbe& bootstrap);

}  // namespace weir::cli
