#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "protocol/src/messages/api_key.hpp"
#include "testing/src/simulator/scheduler.hpp"
#include "testing/src/simulator/trace.hpp"

namespace weir::testing {

/// One TCP connection. It delivers each way's bytes in order, as late as the faults say.
struct Link {
  struct Packet {
    enum class Kind { open, data, close };

    Kind kind = Kind::data;
    std::string bytes{};
    client::Time due{};
  };

  /// One side, with what is on its way there.
  struct End {
    std::deque<Packet> on_its_way{};
    /// Nothing arrives before then.
    client::Time held_until{};
    bool is_delivery_scheduled = false;
    std::string received{};
    bool is_open = false;
    bool has_peer_closed = false;
    /// Empty while no socket is there.
    std::function<void()> on_arrival{};
  };

  enum class Replies { arrive, vanish, break_the_link };

  Scheduler::Owner* dialler = nullptr;
  std::int32_t port = 0;
  End client{};
  End server{};
  Replies replies = Replies::arrive;

  // The client's bytes are followed frame by frame.
  std::string frame_start{};
  std::size_t frame_bytes = 0;
};

using LinkPtr = std::shared_ptr<Link>;

/// The wires between simulated processes. All ports are on one address.
class Network {
 public:
  using Acceptor = std::function<void(const LinkPtr&)>;
  using RequestListener = std::function<void(const LinkPtr&, protocol::ApiKey)>;

  Network(Scheduler& scheduler, Dice& dice, Trace& trace, bool traces_requests)
      : scheduler_(scheduler), dice_(dice), trace_(trace), traces_requests_(traces_requests) {}

  /// Port 0 picks one. Empty if it is taken.
  std::optional<std::int32_t> listen(std::int32_t port, Acceptor acceptor);
  void stop_listening(std::int32_t port) { acceptors_.erase(port); }

  LinkPtr dial(Scheduler::Owner& dialler, std::int32_t port);
  /// `from` is one of the link's ends. Whatever was sent before a close still arrives.
  void send(const LinkPtr& link, const Link::End& from, std::string_view bytes);
  void close(const LinkPtr& link, Link::End& from);

  /// Nothing passes between the two until then, on present links or new ones.
  void cut(const Scheduler::Owner& dialler, std::int32_t port, client::Time until);
  /// Hears of each request as it leaves its client. It must not block.
  void on_request(RequestListener listener) { request_listener_ = std::move(listener); }

 private:
  void post(const LinkPtr& link, Link::End& to, Link::Packet::Kind kind, std::string_view bytes = {});
  void schedule_delivery(const LinkPtr& link, Link::End& to);
  client::Time next_arrival(const Link& link, const Link::End& to) const;
  void receive(const LinkPtr& link, Link::End& end, Link::Packet packet);
  void follow_frames(const LinkPtr& link, std::string_view bytes);

  Scheduler& scheduler_;
  Dice& dice_;
  Trace& trace_;
  bool traces_requests_;
  std::map<std::int32_t, Acceptor> acceptors_;
  std::int32_t next_port_ = 9092;
  std::map<std::pair<const Scheduler::Owner*, std::int32_t>, client::Time> cuts_;
  RequestListener request_listener_;
};

}  // namespace weir::testing
