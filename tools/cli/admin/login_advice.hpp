#pragma once

#include <optional>
#include <string>

#include <weir/probe.hpp>

// Advice on tokens, tickets, AWS credentials and key stores. It follows from the step, the error and the config.
// Where those do not tell, the address is tried again with less, and never with a login.

namespace weir::cli {

struct Finding {
  BrokerProbe::Failure failure;
  std::string advice;
};

/// Empty unless the login or the client's certificate is to blame for `probe`'s failure. The step may be another than
/// the probe's: TLS to an issuer of tokens is part of the login.
std::optional<Finding> blame_credentials(const ClientConfig& config, const Properties& properties,
                                         const BrokerProbe& probe, const Wait& wait);

/// For a config with which `probe_broker` does not even try `address`.
std::string unopened_advice(const Error& error, const ClientConfig& config, const Properties& properties,
                            const std::string& address);

/// For properties that make no config.
std::string settings_advice(const Properties& properties);

}  // namespace weir::cli
