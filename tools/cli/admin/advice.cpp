#include "tools/cli/admin/advice.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace weir::cli {
namespace {

struct Remedy {
  ProbeStep step;
  /// A part of the error's message. The first remedy that matches applies.
  std::string_view symptom;
  std::string_view advice;
};

using enum ProbeStep;

constexpr std::array remedies{
    Remedy{name_lookup, "",
           "Check the host name's spelling. A name that is known only inside a container network or a VPN cannot be "
           "used from outside it."},
    Remedy{tcp, "refused",
           "Nothing listens on that port. Check that the broker is running, that the port is one of its listeners, and "
           "that a container publishes it."},
    Remedy{tcp, "",
           "Check that the host is up, and that no firewall or missing route keeps this machine from the port."},
    Remedy{tls, "may be plaintext",
           "Set security.protocol=PLAINTEXT, or SASL_PLAINTEXT with a login, or use the port of a TLS listener."},
    Remedy{tls, "is not trusted",
           "Set ssl.truststore.location to a PEM, PKCS#12 or JKS file with the certificate of the authority that "
           "signed the broker's."},
    Remedy{tls, "not for the host name",
           "Use a name that the broker's certificate lists, or have the certificate issued again with this one among "
           "its subject alternative names."},
    Remedy{tls, "has expired", "Have the broker's certificate renewed, after checking this machine's clock."},
    Remedy{tls, "not valid yet", "Correct this machine's clock, or wait until the certificate is valid."},
    Remedy{tls, "client certificate",
           "Set ssl.keystore.location to a key and a certificate from an authority that the broker trusts."},
    Remedy{tls, "",
           "Check that the port is a TLS listener, and that it shares one of ssl.enabled.protocols and "
           "ssl.cipher.suites with this client."},
    Remedy{versions, "speaks TLS", "Set security.protocol=SSL, or SASL_SSL with a login."},
    Remedy{versions, "UNSUPPORTED_VERSION",
           "Weir needs Kafka 2.8 or newer. If the cluster is that new, check that the port is a broker's and not a "
           "controller's."},
    Remedy{versions, "",
           "Something accepts connections there but does not answer as Kafka does. Check that the port is a broker's "
           "listener, that any proxy before it has a running broker behind it, and whether it needs "
           "security.protocol=SSL."},
    Remedy{login, "may require SASL",
           "Set security.protocol=SASL_PLAINTEXT, or SASL_SSL where TLS is used, with sasl.mechanism, sasl.username "
           "and sasl.password."},
    Remedy{login, "UNSUPPORTED_SASL_MECHANISM", "Set sasl.mechanism to one that the listener offers."},
    Remedy{login, "ILLEGAL_SASL_STATE",
           "Set security.protocol=PLAINTEXT, or SSL where TLS is used, or use the port of a SASL listener."},
    Remedy{login, "placeholder",
           "Have the placeholder replaced before Weir reads the file, or set the password itself."},
    Remedy{login, "",
           "Check sasl.username and sasl.password, or sasl.jaas.config, and that the user exists for this "
           "sasl.mechanism."},
};

bool is_loopback(const BrokerProbe& probe) {
  const auto is_local = [](const std::string& ip) { return ip.starts_with("127.") || ip == "::1"; };
  return !probe.ip_addresses.empty() && std::ranges::all_of(probe.ip_addresses, is_local);
}

}  // namespace

std::string_view advice_for(const BrokerProbe::Failure& failure) {
  const std::string message = failure.error.message();
  for (const Remedy& remedy : remedies) {
    if (remedy.step == failure.step && message.find(remedy.symptom) != std::string::npos) return remedy.advice;
  }
  return "The broker may be starting, overloaded or cut off from its controller. Look at its log.";
}

std::string listener_advice(const BrokerDescription& broker, const BrokerProbe& advertised,
                            const BrokerProbe& bootstrap) {
  std::string advice = fmt::format(
      "Clients use {} only to learn the brokers' addresses, and then connect to those. Set advertised.listeners on "
      "broker {} to a host and port that lead to it from this machine, or make {} lead there.",
      bootstrap.address, broker.id, advertised.address);
  if (is_loopback(advertised) && !is_loopback(bootstrap)) {
    advice += " To a client, a loopback address means its own machine, not the broker's.";
  } else if (is_loopback(bootstrap)) {
    advice += " A broker in a container or behind a tunnel must advertise the outer host and port, not its own.";
  }
  return advice;
}

}  // namespace weir::cli
