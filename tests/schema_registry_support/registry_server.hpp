#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/schema_registry/config.hpp>

namespace weir::test {

/// A mock registry of its own behind HTTP on loopback, whose answers a test can replace. Thread-safe.
class RegistryServer {
 public:
  struct Request {
    std::string method{};
    /// As it was sent, with its query.
    std::string target{};
    std::map<std::string, std::string> headers{};
    std::string body{};
  };
  struct Reply {
    int status = 200;
    std::string body{};
  };
  /// The mock answers where this returns nothing. It may run on several threads at once.
  using Script = std::function<std::optional<Reply>(const Request&)>;

  /// With `tls_stem`, it has the certificate `tls_stem`.pem and the key `tls_stem`.key, and demands the same
  /// certificate of clients.
  explicit RegistryServer(const std::string& tls_stem = {});
  RegistryServer(const RegistryServer&) = delete;
  RegistryServer& operator=(const RegistryServer&) = delete;
  ~RegistryServer();

  std::string url() const;
  /// For this server, without waits between retries.
  schema_registry::Config config() const;

  void follow(Script script);
  void always(int status, const std::string& body);
  std::vector<Request> requests() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace weir::test
