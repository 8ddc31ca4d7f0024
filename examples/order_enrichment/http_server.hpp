#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <thread>

#include <weir/streams/application.hpp>

namespace httplib {
class Server;
}

namespace order_enrichment {

/// Serves an application's queries and metrics over HTTP, on threads of its own, for as long as it lives. The
/// application must outlive it. It has no TLS and no authentication.
class HttpServer {
 public:
  /// Throws if it cannot listen there.
  HttpServer(const weir::streams::Application& application, const std::string& host, int port);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  /// Waits for the requests that are under way.
  ~HttpServer();

 private:
  std::unique_ptr<httplib::Server> server_;
  std::atomic<bool> has_ended_ = false;
  std::thread thread_;
};

}  // namespace order_enrichment
