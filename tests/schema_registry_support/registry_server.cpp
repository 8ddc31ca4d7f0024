#include "tests/schema_registry_support/registry_server.hpp"

#include <csignal>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <thread>

#include <httplib.h>

#include <weir/schema_registry/client.hpp>

#include "schema_registry/src/client/mock.hpp"
#include "schema_registry/src/client/text.hpp"

namespace weir::test {
namespace {

schema_registry::Call call_of(const RegistryServer::Request& request) {
  const std::size_t mark = request.target.find('?');
  schema_registry::Call call{.method = request.method, .body = request.body};
  if (mark != std::string::npos) call.query = request.target.substr(mark + 1);
  std::istringstream path(request.target.substr(0, mark).substr(1));
  for (std::string part; std::getline(path, part, '/');) call.path.push_back(schema_registry::percent_decoded(part));
  return call;
}

}  // namespace

struct RegistryServer::State {
  void answer(const httplib::Request& received, httplib::Response& response) {
    const Request request{
        received.method, received.target, {received.headers.begin(), received.headers.end()}, received.body};
    std::unique_lock lock(mutex);
    requests.push_back(request);
    const Script current = script;
    lock.unlock();
    std::optional<Reply> reply = current ? current(request) : std::nullopt;
    if (!reply) {
      const http::Response own = mock(call_of(request));
      reply = Reply{own.status, own.body};
    }
    response.status = reply->status;
    response.set_content(reply->body, "application/json");
  }

  std::unique_ptr<httplib::Server> server;
  std::string url;
  schema_registry::MockRegistry mock;
  std::thread thread;

  std::mutex mutex;
  Script script;
  std::vector<Request> requests;
};

RegistryServer::RegistryServer(const std::string& tls_stem) : state_(std::make_unique<State>()) {
  std::signal(SIGPIPE, SIG_IGN);
  state_->mock = schema_registry::mock_registry("served");
  schema_registry::drop_mock("served");
  const std::string certificate = tls_stem + ".pem";
  state_->server = tls_stem.empty() ? std::make_unique<httplib::Server>()
                                    : std::make_unique<httplib::SSLServer>(
                                          certificate.c_str(), (tls_stem + ".key").c_str(), certificate.c_str());
  httplib::Server& server = *state_->server;
  const auto handler = [state = state_.get()](const httplib::Request& request, httplib::Response& response) {
    state->answer(request, response);
  };
  server.Get(".*", handler).Post(".*", handler).Put(".*", handler).Delete(".*", handler);
  server.set_keep_alive_max_count(1).set_tcp_nodelay(true);
  const int port = server.bind_to_any_port("127.0.0.1");
  if (port < 0) throw std::runtime_error("cannot listen on loopback");
  state_->url = (tls_stem.empty() ? "http" : "https") + ("://127.0.0.1:" + std::to_string(port));
  state_->thread = std::thread([&server] { server.listen_after_bind(); });
  // A stop that comes before this would be lost, and this version has no other way to wait for it.
  while (!server.is_running()) std::this_thread::yield();
}

RegistryServer::~RegistryServer() {
  state_->server->stop();
  state_->thread.join();
}

std::string RegistryServer::url() const { return state_->url; }

schema_registry::Config RegistryServer::config() const { return {.urls = {url()}, .retries_wait = {}}; }

void RegistryServer::follow(Script script) {
  const std::lock_guard lock(state_->mutex);
  state_->script = std::move(script);
}

void RegistryServer::always(int status, const std::string& body) {
  follow([reply = Reply{status, body}](const Request&) { return reply; });
}

std::vector<RegistryServer::Request> RegistryServer::requests() const {
  const std::lock_guard lock(state_->mutex);
  return state_->requests;
}

}  // namespace weir::test
