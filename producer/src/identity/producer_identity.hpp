#pragma once

#include <cstdint>
#include <optional>

#include <weir/client_config.hpp>

#include "client/src/machine/backoff.hpp"
#include "client/src/machine/machine.hpp"

namespace weir::protocol {
struct InitProducerIdRequest;
}  // namespace weir::protocol

namespace weir::producer {

struct ProducerId {
  std::int64_t id = -1;
  std::int16_t epoch = -1;

  friend bool operator==(const ProducerId&, const ProducerId&) = default;
};

/// Obtains the id and epoch under which an idempotent producer numbers its records. Brokers track them per partition,
/// so a partition goes on under the epoch that it started with until it needs to start again.
class ProducerIdentity final : public client::Machine {
 public:
  explicit ProducerIdentity(const ClientConfig& config) : backoff_(config) {}

  /// What to start a partition's sequence with. If there is none yet, the next `poll` asks for one.
  std::optional<ProducerId> current();

  /// Makes sure that `current()` never again gives `used`.
  void retire(ProducerId used);

  /// Why the last request failed, until one succeeds.
  const std::optional<Error>& failure() const { return failure_; }
  /// Gives a fatal failure once. The request is made again only if `current()` is called again.
  std::optional<Error> take_refusal();

  void poll(client::Time now, client::Outbox& outbox) override;
  client::Time next_deadline() const override;

 private:
  enum class State { absent, wanted, requested, held };

  void handle(const client::Reply<protocol::InitProducerIdRequest>& reply, client::Time now);
  void move_to(State next);

  State state_ = State::absent;
  ProducerId current_;
  client::Backoff backoff_;
  std::optional<Error> failure_;
};

}  // namespace weir::producer
