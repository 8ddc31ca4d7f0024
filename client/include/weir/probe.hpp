#pragma once

#include <optional>
#include <string>
#include <vector>

#include <weir/admin_types.hpp>
#include <weir/client_config.hpp>
#include <weir/result.hpp>
#include <weir/wait.hpp>

namespace weir {

/// What it takes to reach a broker, in order. `tls` and `login` apply only if `security.protocol` asks for them, but
/// `login` also fails where the broker wants one and gets none.
enum class ProbeStep { name_lookup, tcp, tls, versions, login, metadata };

/// How far one attempt to reach one address got.
struct BrokerProbe {
  struct Failure {
    ProbeStep step;
    Error error;
  };

  /// As "host:port".
  std::string address{};
  /// What the host's name stands for.
  std::vector<std::string> ip_addresses{};
  /// Empty if every step succeeded.
  std::optional<Failure> failure{};
  /// After a success: the brokers, at the addresses that they advertise to clients of this listener.
  ClusterDescription cluster{};
};

/// Tries `address`, written as in `bootstrap.servers`, with the settings of `config`: for health checks and for finding
/// out why clients cannot connect. Unlike a client it retries nothing and contacts no other address. It blocks, by
/// default for at most `socket.connection.setup.timeout.ms`, and may be called from any number of threads.
/// The call itself fails only if the config or the address is invalid, or a stop is requested.
Result<BrokerProbe> probe_broker(const ClientConfig& config, const std::string& address, const Wait& wait = {});

}  // namespace weir
