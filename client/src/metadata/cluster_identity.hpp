#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include <weir/client_config.hpp>

namespace weir::detail {

/// The cluster that a client belongs to: the first that has answered it. Offsets, producer ids and group memberships
/// mean nothing in any other, so a client that is led to one fails for good. Thread-safe.
class ClusterIdentity {
 public:
  /// Empty until a broker has named its cluster.
  std::optional<std::string> id() const;

  /// Adopts the first id that it is shown, and answers `inconsistent_cluster_id` to any other.
  Result<void> check(const std::optional<std::string>& shown);

  /// Ends the client. The first failure is kept.
  void fail(const Error& error);
  /// Takes no lock.
  std::optional<Error> failure() const { return has_failed_ ? failure_ : std::nullopt; }

 private:
  mutable std::mutex mutex_;
  std::optional<std::string> id_;
  /// Written once, before the flag.
  std::optional<Error> failure_;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace weir::detail

namespace weir::client {

/// Makes all that is opened with `config`, or with a copy of it, keep to one cluster.
void bind_to_one_cluster(ClientConfig& config);

}  // namespace weir::client
