#pragma once

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string>

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weir/client_config.hpp>

#include "client/src/security/linked_logins.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {

/// A port of loopback that takes UDP packets, and answers none by itself. It refuses TCP, which libkrb5 tries next.
class UdpPort {
 public:
  UdpPort() {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    if (::bind(tcp_, any, size) != 0 || ::getsockname(tcp_, any, &size) != 0 || ::bind(descriptor, any, size) != 0) {
      throw std::runtime_error("cannot bind a port");
    }
    number = ntohs(address.sin_port);
  }
  UdpPort(const UdpPort&) = delete;
  UdpPort& operator=(const UdpPort&) = delete;
  ~UdpPort() {
    ::close(descriptor);
    ::close(tcp_);
  }

  const int descriptor = ::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  std::uint16_t number = 0;

 private:
  const int tcp_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

/// A folder with a krb5.conf for the realm OWN.TEST, which `KRB5_CONFIG` names from now on. Nothing in it leads to DNS,
/// or to the files of the system or the user.
class KerberosFolder {
 public:
  explicit KerberosFolder(std::uint16_t kdc_port) {
    std::ofstream(path("krb5.conf")) << fmt::format(R"([libdefaults]
  default_realm = OWN.TEST
  default_ccache_name = FILE:{0}
  default_keytab_name = FILE:{1}
  default_client_keytab_name = FILE:{1}
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_uri_lookup = false
  dns_canonicalize_hostname = false
  rdns = false
  qualify_shortname = ""
[realms]
  OWN.TEST = {{
    kdc = 127.0.0.1:{2}
  }}
)",
                                                    path("ccache"), path("absent"), kdc_port);
    ::setenv("KRB5_CONFIG", path("krb5.conf").c_str(), 1);
    for (const char* name : {"KRB5CCNAME", "KRB5_KTNAME", "KRB5_CLIENT_KTNAME"}) ::unsetenv(name);
  }

  std::string path(const std::string& name) const { return directory_.path() / name; }

  Result<SaslMechanismFactory> open(const KerberosConfig& kerberos) {
    config.sasl.kerberos = kerberos;
    return weir_kerberos_login(config, client::Logger(config, "test"));
  }

  ClientConfig config;

 private:
  TemporaryDirectory directory_;
};

/// "retry: " or "fatal: " and the message, or "" for a success.
template <class T>
std::string verdict_of(const Result<T>& result) {
  if (result) return "";
  return (result.error().recovery() == Recovery::retry ? "retry: " : "fatal: ") + result.error().message();
}

}  // namespace weir::test
