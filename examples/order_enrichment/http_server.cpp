#include "examples/order_enrichment/http_server.hpp"

#include <stdexcept>

#include <httplib.h>
#include <sys/socket.h>

#include <weir/metrics.hpp>

#include "examples/order_enrichment/topology.hpp"

namespace order_enrichment {
namespace {

namespace ws = weir::streams;
using httplib::Request;
using httplib::Response;
using SpendingStore = ws::ReadOnlyKeyValueStore<std::string, Spending>;

void refuse(Response& response, int status, const std::string& reason) {
  response.status = status;
  response.set_content(reason + "\n", "text/plain");
}

void get_spending(const SpendingStore& store, const Request& request, Response& response) {
  if (!request.has_param("customer")) return refuse(response, 400, "the parameter 'customer' is missing");
  const auto answer = store.get(request.get_param_value("customer"));
  if (!answer) return refuse(response, 503, answer.error().message());

  const ws::Location& location = answer->location;
  if (location.availability == ws::Availability::remote && !location.application_server.empty()) {
    return response.set_redirect("http://" + location.application_server + request.target, 307);
  }
  if (location.availability != ws::Availability::local) return refuse(response, 503, "not ready; ask again");
  if (!answer->value) return refuse(response, 404, "this customer has no orders");
  response.set_content(to_json(*answer->value), "application/json");
}

void add_routes(httplib::Server& server, const ws::Application& application) {
  const auto spending = application.store<std::string, Spending>(spending_store).value();
  server.Get("/spending",
             [spending](const Request& request, Response& response) { get_spending(spending, request, response); });
  server.Get("/metrics", [&application](const Request& /*request*/, Response& response) {
    response.set_content(weir::to_prometheus(application.metrics()), weir::prometheus_content_type);
  });
}

/// In place of the library's SO_REUSEPORT, under which two instances would share a port unawares.
void reuse_address(int socket) {
  const int on = 1;
  ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
}

}  // namespace

HttpServer::HttpServer(const ws::Application& application, const std::string& host, int port)
    : server_(std::make_unique<httplib::Server>()) {
  add_routes(*server_, application);
  server_->set_socket_options(reuse_address);
  server_->set_payload_max_length(0);
  if (!server_->bind_to_port(host, port)) {
    throw std::runtime_error("cannot listen on " + host + ":" + std::to_string(port) + "; see --host and --port");
  }
  thread_ = std::thread([this] {
    server_->listen_after_bind();
    has_ended_ = true;
  });
  // The library ignores a stop that comes before it runs.
  while (!server_->is_running() && !has_ended_) std::this_thread::yield();
}

HttpServer::~HttpServer() {
  server_->stop();
  thread_.join();
}

}  // namespace order_enrichment
