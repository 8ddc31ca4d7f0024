#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "client/src/machine/machine.hpp"

namespace weir::test {

/// Fails the schedule. Unlike Catch's macros it costs nothing while it holds.
void expect(bool holds, const char* invariant);

/// Runs one schedule per seed, and names the seed of the first that fails.
void for_seeds(unsigned count, const std::function<void(unsigned)>& run);

/// A request on its way to a model broker, or the answer on its way back.
struct Envelope {
  /// Null if it is of another type.
  template <class Request>
  const Request* as() const {
    if (call->api_key() != Request::api_key) return nullptr;
    return &static_cast<const client::TypedCall<Request>&>(*call).request();
  }

  template <class Request>
  void answer(typename Request::Response response) {
    static_cast<client::TypedCall<Request>&>(*call).set_response(std::move(response));
    is_answered = true;
  }

  client::Route route;
  std::unique_ptr<client::Call> call;
  client::Time deadline;
  bool is_answered = false;
  protocol::SharedBuffer frame{};
};

/// Real state machines, a model of the cluster and a model of the application, in virtual time. The seed decides who
/// moves next, and which connections break or hang until they time out. Each connection keeps its order, as TCP does.
class Schedule : public client::Outbox {
 public:
  explicit Schedule(unsigned seed) : random_(seed) {}

  void submit(client::Route route, std::unique_ptr<client::Call> call) final;

 protected:
  /// The cluster receives a request. If it gives no answer it holds the connection up, and is asked again later.
  virtual void serve(Envelope& envelope) = 0;
  /// Polls the machines, and returns their next deadline.
  virtual client::Time poll() = 0;

  int pick(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }
  bool chance(int percent) { return pick(100) < percent; }
  /// Like `chance`, but never once the faults have ended.
  bool fault(int percent) { return has_faults_ && chance(percent); }
  ErrorCode one_of(std::initializer_list<ErrorCode> codes) {
    return *std::next(codes.begin(), pick(static_cast<int>(codes.size())));
  }

  /// Moves one request or answer, or breaks a connection.
  void move_network();
  /// Serves and answers all that is under way, but not what follows from that.
  void flush_network();
  /// Polls only after events and at the deadlines that the machines name, so a missing one shows as a stall.
  void pass(client::Millis duration);
  std::size_t open_requests(client::NodeId node) const;

  client::Time now_{std::chrono::hours(1)};
  bool has_faults_ = true;
  /// Whether a request may still reach its broker after the client has given up on it.
  bool has_late_requests_ = false;
  std::shared_ptr<const client::Features> features_;

 private:
  using Connection = std::deque<Envelope>;

  void settle();
  /// Returns whether anything moved.
  bool advance(Connection& connection);
  void cut(Connection& connection, ErrorCode code);

  std::mt19937 random_;
  std::map<std::pair<client::NodeId, client::Lane>, Connection> connections_;
  std::vector<Envelope> late_;
  client::Time next_deadline_{};
};

}  // namespace weir::test
