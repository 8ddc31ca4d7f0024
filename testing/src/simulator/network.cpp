#include "testing/src/simulator/network.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include "protocol/src/big_endian.hpp"

namespace weir::testing {
namespace {

using Kind = Link::Packet::Kind;

constexpr std::chrono::microseconds shortest_trip{100};
constexpr std::chrono::microseconds longest_trip{1'500};
/// A frame's length, and the key that its header starts with.
constexpr std::size_t frame_start_bytes = sizeof(std::int32_t) + sizeof(std::int16_t);

Link::End& peer_of(Link& link, const Link::End& end) { return &end == &link.client ? link.server : link.client; }

}  // namespace

std::optional<std::int32_t> Network::listen(std::int32_t port, Acceptor acceptor) {
  if (port == 0) port = next_port_++;
  return acceptors_.try_emplace(port, std::move(acceptor)).second ? std::optional(port) : std::nullopt;
}

LinkPtr Network::dial(Scheduler::Owner& dialler, std::int32_t port) {
  auto link = std::make_shared<Link>(Link{.dialler = &dialler, .port = port});
  post(link, link->server, Kind::open);
  return link;
}

void Network::send(const LinkPtr& link, const Link::End& from, std::string_view bytes) {
  trace_.digest(bytes);
  Link::End& to = peer_of(*link, from);
  if (&to == &link->client && link->replies != Link::Replies::arrive) {
    if (link->replies == Link::Replies::break_the_link) post(link, to, Kind::close);
    return;
  }
  // Some frames arrive in two pieces.
  const std::size_t cut_at = dice_.percent(2) ? dice_.between(0, std::ssize(bytes)) : bytes.size();
  post(link, to, Kind::data, bytes.substr(0, cut_at));
  if (cut_at < bytes.size()) post(link, to, Kind::data, bytes.substr(cut_at));
  if (&to == &link->server) follow_frames(link, bytes);
}

void Network::close(const LinkPtr& link, Link::End& from) {
  from.on_arrival = nullptr;
  post(link, peer_of(*link, from), Kind::close);
}

void Network::cut(const Scheduler::Owner& dialler, std::int32_t port, client::Time until) {
  client::Time& end = cuts_[{&dialler, port}];
  end = std::max(end, until);
}

void Network::post(const LinkPtr& link, Link::End& to, Kind kind, std::string_view bytes) {
  to.on_its_way.push_back({kind, std::string(bytes), scheduler_.now() + dice_.between(shortest_trip, longest_trip)});
  schedule_delivery(link, to);
}

void Network::schedule_delivery(const LinkPtr& link, Link::End& to) {
  if (to.on_its_way.empty() || std::exchange(to.is_delivery_scheduled, true)) return;
  scheduler_.at(next_arrival(*link, to), [this, link, &to] {
    while (!to.on_its_way.empty() && next_arrival(*link, to) <= scheduler_.now()) {
      Link::Packet packet = std::move(to.on_its_way.front());
      to.on_its_way.pop_front();
      receive(link, to, std::move(packet));
    }
    to.is_delivery_scheduled = false;
    schedule_delivery(link, to);
  });
}

client::Time Network::next_arrival(const Link& link, const Link::End& to) const {
  const auto found = cuts_.find({link.dialler, link.port});
  return std::max({to.on_its_way.front().due, to.held_until, found == cuts_.end() ? client::Time{} : found->second});
}

void Network::receive(const LinkPtr& link, Link::End& end, Link::Packet packet) {
  if (packet.kind == Kind::open && &end == &link->server) {
    const auto acceptor = acceptors_.find(link->port);
    end.is_open = acceptor != acceptors_.end();
    post(link, link->client, end.is_open ? Kind::open : Kind::close);
    if (end.is_open) acceptor->second(link);
    return;
  }
  end.is_open |= packet.kind == Kind::open;
  end.has_peer_closed |= packet.kind == Kind::close;
  end.received += packet.bytes;
  if (end.on_arrival) end.on_arrival();
}

void Network::follow_frames(const LinkPtr& link, std::string_view bytes) {
  while (!bytes.empty()) {
    std::string& start = link->frame_start;
    start += bytes.substr(0, frame_start_bytes - start.size());
    const std::size_t size = start.size() < frame_start_bytes
                                 ? frame_start_bytes
                                 : sizeof(std::int32_t) + protocol::load_big_endian<std::uint32_t>(start.data());
    const std::size_t taken = std::min(bytes.size(), size - link->frame_bytes);
    bytes.remove_prefix(taken);
    link->frame_bytes += taken;
    if (link->frame_bytes < size) return;

    const protocol::ApiKey key{protocol::load_big_endian<std::int16_t>(start.data() + sizeof(std::int32_t))};
    start.clear();
    link->frame_bytes = 0;
    if (traces_requests_) {
      trace_.record(
          fmt::format("{} sends {} to port {}, {} bytes", link->dialler->name, to_string(key), link->port, size));
    }
    if (request_listener_) request_listener_(link, key);
  }
}

}  // namespace weir::testing
