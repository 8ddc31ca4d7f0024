#include "tests/logins/http/scripted_server.hpp"

#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <thread>

#include <absl/strings/ascii.h>
#include <httplib.h>

namespace weir::test {

struct ScriptedServer::Parts {
  std::unique_ptr<httplib::Server> server;
  std::string url;
  std::thread thread;

  std::mutex mutex;
  std::condition_variable changed;
  Script script = [](const Received&) { return Answer{}; };
  bool is_held = false;
  std::vector<Received> requests;

  void serve(const httplib::Request& request, httplib::Response& response) {
    Received received{request.method, request.path, {}, {request.params.begin(), request.params.end()}, request.body};
    for (const auto& [name, value] : request.headers) received.headers[absl::AsciiStrToLower(name)] = value;
    std::unique_lock lock(mutex);
    requests.push_back(received);
    changed.notify_all();
    changed.wait(lock, [this] { return !is_held; });
    const Answer answer = script(received);
    response.status = answer.status;
    response.set_content(answer.body, "text/plain");
    if (!answer.location.empty()) response.set_header("Location", answer.location);
  }
};

ScriptedServer::ScriptedServer(const ServerTls& tls) : parts_(std::make_unique<Parts>()) {
  const char* authority = tls.client_authority.empty() ? nullptr : tls.client_authority.c_str();
  parts_->server = tls.key.empty()
                       ? std::make_unique<httplib::Server>()
                       : std::make_unique<httplib::SSLServer>(tls.certificate.c_str(), tls.key.c_str(), authority);
  httplib::Server& server = *parts_->server;
  const auto serve = [this](const httplib::Request& in, httplib::Response& out) { parts_->serve(in, out); };
  server.Get(".*", serve).Post(".*", serve).Put(".*", serve);
  const int port = server.bind_to_any_port("127.0.0.1");
  if (port < 0) throw std::runtime_error("cannot start the scripted server");
  parts_->url = (tls.key.empty() ? "http://127.0.0.1:" : "https://127.0.0.1:") + std::to_string(port);
  parts_->thread = std::thread([&server] { server.listen_after_bind(); });
  // Until then it would miss a stop.
  while (!server.is_running()) std::this_thread::yield();
}

ScriptedServer::~ScriptedServer() {
  release();
  parts_->server->stop();
  parts_->thread.join();
}

std::string ScriptedServer::url() const { return parts_->url; }

void ScriptedServer::follow(Script script) {
  const std::scoped_lock lock(parts_->mutex);
  parts_->script = std::move(script);
}

void ScriptedServer::always(const Answer& answer) {
  follow([answer](const Received&) { return answer; });
}

void ScriptedServer::hold() {
  const std::scoped_lock lock(parts_->mutex);
  parts_->is_held = true;
}

void ScriptedServer::release() {
  const std::scoped_lock lock(parts_->mutex);
  parts_->is_held = false;
  parts_->changed.notify_all();
}

std::vector<Received> ScriptedServer::requests() const {
  const std::scoped_lock lock(parts_->mutex);
  return parts_->requests;
}

void ScriptedServer::await_requests(std::size_t count) const {
  std::unique_lock lock(parts_->mutex);
  parts_->changed.wait(lock, [&] { return parts_->requests.size() >= count; });
}

RefusingPort::RefusingPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* const plain = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket_, plain, size) != 0 || getsockname(socket_, plain, &size) != 0) {
    throw std::runtime_error("cannot take a port");
  }
  url_ = "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port));
}

RefusingPort::~RefusingPort() { close(socket_); }

}  // namespace weir::test
