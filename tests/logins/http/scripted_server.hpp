#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace weir::test {

struct Received {
  std::string method{};
  std::string path{};
  /// Their names are in lower case.
  std::map<std::string, std::string> headers{};
  /// The query and the form, decoded.
  std::map<std::string, std::string> fields{};
  std::string body{};
};

struct Answer {
  int status = 200;
  std::string body{};
  std::string location{};
};

/// PEM files. With the last, clients need a certificate.
struct ServerTls {
  std::string certificate{};
  std::string key{};
  std::string client_authority{};
};

/// An HTTP server on loopback.
class ScriptedServer {
 public:
  /// It runs on the server's threads.
  using Script = std::function<Answer(const Received&)>;

  explicit ScriptedServer(const ServerTls& tls = {});
  ScriptedServer(const ScriptedServer&) = delete;
  ScriptedServer& operator=(const ScriptedServer&) = delete;
  ~ScriptedServer();

  /// With 127.0.0.1, and without a final slash.
  std::string url() const;

  void follow(Script script);
  void always(const Answer& answer);
  /// Requests are recorded, but not answered, from the first of these until the second.
  void hold();
  void release();

  std::vector<Received> requests() const;
  void await_requests(std::size_t count) const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// A port of loopback that is taken, and refuses connections.
class RefusingPort {
 public:
  RefusingPort();
  RefusingPort(const RefusingPort&) = delete;
  RefusingPort& operator=(const RefusingPort&) = delete;
  ~RefusingPort();

  const std::string& url() const { return url_; }

 private:
  int socket_;
  std::string url_;
};

}  // namespace weir::test
