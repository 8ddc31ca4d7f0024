#include "producer/src/identity/producer_identity.hpp"

#include <limits>
#include <utility>

#include "client/src/machine/moves.hpp"
#include "protocol/src/messages/init_producer_id.hpp"

namespace weir::producer {

std::optional<ProducerId> ProducerIdentity::current() {
  if (state_ == State::held) return current_;
  if (state_ == State::absent) move_to(State::wanted);
  return std::nullopt;
}

void ProducerIdentity::retire(ProducerId used) {
  if (state_ != State::held || used != current_) return;
  if (current_.epoch == std::numeric_limits<std::int16_t>::max()) {
    move_to(State::absent);
  } else {
    ++current_.epoch;
  }
}

std::optional<Error> ProducerIdentity::take_refusal() {
  if (!failure_ || failure_->recovery() != Recovery::fatal) return std::nullopt;
  return std::exchange(failure_, std::nullopt);
}

void ProducerIdentity::poll(client::Time now, client::Outbox& outbox) {
  if (state_ != State::wanted || !backoff_.ready(now)) return;
  move_to(State::requested);
  outbox.send(
      {}, protocol::InitProducerIdRequest{.transaction_timeout_ms = std::numeric_limits<std::int32_t>::max()},
      [this](const client::Reply<protocol::InitProducerIdRequest>& reply, client::Time at) { handle(reply, at); });
}

client::Time ProducerIdentity::next_deadline() const {
  return state_ == State::wanted ? backoff_.ready_at() : client::never;
}

void ProducerIdentity::handle(const client::Reply<protocol::InitProducerIdRequest>& reply, client::Time now) {
  if (!reply.response) {
    failure_ = reply.response.error().with_context("cannot get a producer id");
  } else if (reply.response->error_code != ErrorCode::none) {
    failure_ = Error(reply.response->error_code, "the broker gave no producer id, which enable.idempotence needs")
                   .with_broker(reply.exchange.node);
  } else if (reply.response->producer_id < 0 || reply.response->producer_epoch < 0) {
    failure_ = Error(ErrorCode::malformed_response, "the broker gave a negative producer id or epoch")
                   .with_broker(reply.exchange.node);
  } else {
    current_ = {reply.response->producer_id, reply.response->producer_epoch};
    failure_.reset();
    backoff_.reset();
    move_to(State::held);
    return;
  }
  backoff_.failed(now);
  move_to(State::absent);
}

void ProducerIdentity::move_to(State next) {
  using enum State;
  static constexpr client::Moves<State> moves{
      {absent, {wanted}},
      {wanted, {requested}},
      {requested, {held, absent}},
      {held, {absent}},
  };
  moves.make(state_, next, "the producer id makes only legal moves");
}

}  // namespace weir::producer
