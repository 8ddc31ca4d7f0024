#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include <weir/client_config.hpp>

#include "client/src/machine/backoff.hpp"
#include "client/src/machine/machine.hpp"

namespace weir::client {

enum class CoordinatorType : std::int8_t { group = 0, transaction = 1 };

/// Asks any broker, once. `done` gets the way to the coordinator of `key`, or why the reply names none.
void ask_for_coordinator(CoordinatorType type, const std::string& key, Outbox& outbox,
                         std::function<void(Result<Route>, Time)> done);

/// Finds the coordinator of one group or transactional id, and finds it again when it has moved.
/// Attach it before the machines that use it, or poll it from theirs.
class CoordinatorLookup final : public Machine {
 public:
  CoordinatorLookup(CoordinatorType type, std::string key, const ClientConfig& config);

  /// The way to the coordinator. If that is not known, a lookup starts and `next_deadline()` falls due.
  std::optional<Route> route();

  /// Tells the lookup how a request to `node` failed. If the code means that the coordinator has moved or cannot be
  /// reached (`not_coordinator`, `coordinator_not_available`, `network_error`, `request_timed_out`) and `node` is
  /// still the one known, it is forgotten. Returns whether the code is one of those.
  bool note_failure(NodeId node, ErrorCode code, Time now);

  /// Why the last lookup failed, until one succeeds. A fatal failure is tried again only if `route()` is called again.
  const std::optional<Error>& failure() const { return failure_; }
  void clear_failure() { failure_.reset(); }

  void poll(Time now, Outbox& outbox) override;
  Time next_deadline() const override;

 private:
  void handle(Result<Route> found, Time now);

  CoordinatorType type_;
  std::string key_;
  Backoff backoff_;
  bool wanted_ = false;
  bool in_flight_ = false;
  std::optional<Route> route_;
  Time found_at_{};
  std::optional<Error> failure_;
};

}  // namespace weir::client
