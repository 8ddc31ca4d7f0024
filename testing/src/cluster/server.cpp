#include "testing/src/cluster/server.hpp"

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

#include "protocol/src/wire/header.hpp"
#include "protocol/src/wire/reader.hpp"
#include "testing/src/cluster/requests/dispatch.hpp"

namespace weir::testing::model {
namespace {

constexpr std::size_t smallest_read = 8 << 10;
constexpr Millis listen_backoff{100};

Now host_time() { return {client::host().now(), client::host().wall_time()}; }

}  // namespace

Result<void> Server::start(Settings settings) {
  auto transport = client::host().open_transport();
  if (!transport) return transport.error();
  transport_ = std::move(*transport);
  ports_.resize(static_cast<std::size_t>(settings.brokers));
  std::vector<std::int32_t> numbers;
  for (std::size_t index = 0; index < ports_.size(); ++index) {
    if (const Result<void> listens = listen(index); !listens) return listens.error().with_context("cannot open a port");
    numbers.push_back(ports_[index].listener->port());
  }
  model_.emplace(std::move(settings), numbers, host_time(), client::host().random());
  follow_brokers();
  try {
    thread_ = client::Thread({.name = "weir-cluster"}, [this](const std::stop_token& stop) { run(stop); });
  } catch (const std::system_error& refusal) {
    return client::cannot_start_thread(refusal);
  }
  return {};
}

void Server::run(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { transport_->wake(); });
  while (!stop.stop_requested()) transport_->wait(turn());
}

Time Server::turn() {
  const std::scoped_lock lock(mutex_);
  tell_time();
  const Agenda& agenda = model_->context.agenda;
  if (have_brokers_changed() || agenda.now() >= listens_again_at_) follow_brokers();
  for (Port& port : ports_) {
    if (port.listener && std::exchange(port.may_accept, false)) accept(port);
  }
  for (const ConnectionId id : ready_) {
    if (const auto found = connections_.find(id); found != connections_.end()) found->second.may_read = true;
    enqueue(id);
  }
  ready_.clear();

  for (; !queue_.empty(); queue_.pop_front()) {
    const auto found = connections_.find(queue_.front());
    if (found == connections_.end()) continue;
    if (attend(found->first, found->second)) {
      found->second.is_queued = false;
    } else {
      connections_.erase(found);
    }
  }
  wakes_at_ = ready_.empty() ? std::min(agenda.next_deadline(), listens_again_at_) : agenda.now();
  return wakes_at_;
}

void Server::tell_time() { model_->context.agenda.advance(host_time()); }

bool Server::settle() {
  Agenda& agenda = model_->context.agenda;
  agenda.run_due();
  if (queue_.empty() && agenda.next_deadline() >= wakes_at_ && !have_brokers_changed()) return false;
  // One wake is enough, however many changes come before the thread's turn.
  return std::exchange(wakes_at_, Time::min()) != Time::min();
}

bool Server::have_brokers_changed() const {
  return !std::ranges::equal(ports_, model_->controller.brokers(), [](const Port& port, const Broker& broker) {
    return port.broker.status == broker.status && port.broker.stops == broker.stops;
  });
}

void Server::follow_brokers() {
  const Controller& controller = model_->controller;
  std::erase_if(connections_, [&](const auto& each) {
    const std::int32_t id = each.second.channel->broker;
    return controller.broker(id).stops != ports_[static_cast<std::size_t>(id - 1)].broker.stops;
  });
  // Those of a broker that has resumed have requests waiting.
  for (const auto& [id, connection] : connections_) enqueue(id);

  listens_again_at_ = never;
  for (std::size_t index = 0; index < ports_.size(); ++index) {
    Port& port = ports_[index];
    port.broker = controller.brokers()[index];
    if (port.broker.status == Broker::Status::stopped) {
      port.listener.reset();
    } else if (!port.listener && !listen(index)) {
      listens_again_at_ = model_->context.agenda.in(listen_backoff);
    }
  }
}

Result<void> Server::listen(std::size_t index) {
  Port& port = ports_[index];
  auto listener = transport_->listen(port.broker.port, [&port] { port.may_accept = true; });
  if (!listener) return listener.error();
  port.listener = std::move(*listener);
  port.may_accept = true;
  return {};
}

void Server::accept(Port& port) {
  while (true) {
    const ConnectionId id = last_id_ + 1;
    auto socket = port.listener->accept([this, id] { ready_.push_back(id); });
    if (!socket) return;
    last_id_ = id;
    Connection& connection = connections_[id];
    connection.socket = std::move(socket);
    connection.channel = std::make_shared<Channel>(Channel{port.broker.id, [this, id] { enqueue(id); }});
    enqueue(id);
  }
}

void Server::enqueue(ConnectionId id) {
  const auto found = connections_.find(id);
  if (found != connections_.end() && !std::exchange(found->second.is_queued, true)) queue_.push_back(id);
}

// Like Kafka, it reads no request before the last has been answered. So it may serve some whose sender has long gone.
bool Server::attend(ConnectionId id, Connection& connection) {
  Channel& channel = *connection.channel;
  if (model_->controller.broker(channel.broker).status == Broker::Status::paused) return true;
  if (const Result<bool> is_open = connection.socket->is_connected(); !is_open || !*is_open) return is_open.has_value();
  for (bool has_read = false; !channel.is_closed;) {
    if (!channel.output.empty()) {
      const auto count = connection.socket->write(channel.output.view().substr(connection.sent));
      if (!count) return false;
      connection.sent += *count;
      if (connection.sent < channel.output.size()) return true;
      channel.output.clear();
      connection.sent = 0;
    }
    if (channel.is_busy) return true;

    const std::string_view held = connection.input.view().substr(connection.served);
    std::size_t missing = 0;
    if (held.size() >= protocol::frame_size_bytes) {
      const std::int32_t size = protocol::Reader(held).read_int32();
      if (size < 0 || size > model_->context.settings.max_request_bytes) return false;
      const std::size_t whole = protocol::frame_size_bytes + static_cast<std::size_t>(size);
      if (held.size() >= whole) {
        connection.served += whole;
        serve(*model_, connection.channel, held.substr(protocol::frame_size_bytes, static_cast<std::size_t>(size)));
        continue;
      }
      missing = whole - held.size();
    }
    if (!connection.may_read) return true;
    if (std::exchange(has_read, true)) {
      // The others get their turn first.
      ready_.push_back(id);
      return true;
    }
    if (!receive(connection, missing)) return false;
  }
  return false;
}

bool Server::receive(Connection& connection, std::size_t missing) {
  protocol::Buffer& input = connection.input;
  const std::size_t held = input.size() - connection.served;
  if (connection.served > 0) std::memmove(input.data(), input.data() + connection.served, held);
  connection.served = 0;
  input.resize(held);
  // The room grows with the bytes that have come, and not with the size that a request claims.
  if (input.capacity() - held < smallest_read / 2) input.reserve(std::max(smallest_read, 2 * input.capacity()));
  const std::span room(input.data() + held, input.capacity() - held);
  const auto count = connection.socket->read(room, missing);
  if (!count) return false;
  input.resize(held + *count);
  connection.may_read = *count == room.size();
  return true;
}

}  // namespace weir::testing::model
