#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include <weir/client_config.hpp>

#include "client/src/machine/backoff.hpp"
#include "client/src/machine/machine.hpp"

namespace weir::consumer {

/// Looks up the names behind the topic ids of an assignment, until it has them all.
class TopicNames {
 public:
  explicit TopicNames(const ClientConfig& config) : backoff_(config) {}

  /// Forgets all other ids.
  void want(const std::set<Uuid>& ids);
  /// Null while unknown.
  const std::string* find(const Uuid& id) const;

  /// Returns whether names have been learnt since the last call.
  bool poll(client::Time now, client::Outbox& outbox);
  client::Time next_deadline() const;

 private:
  std::map<Uuid, std::optional<std::string>> names_;
  client::Backoff backoff_;
  bool in_flight_ = false;
  bool has_learnt_ = false;
};

}  // namespace weir::consumer
