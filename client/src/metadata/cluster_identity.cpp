#include "client/src/metadata/cluster_identity.hpp"

#include <memory>

#include <fmt/core.h>

namespace weir::detail {

std::optional<std::string> ClusterIdentity::id() const {
  const std::scoped_lock lock(mutex_);
  return id_;
}

Result<void> ClusterIdentity::check(const std::optional<std::string>& shown) {
  if (!shown || shown->empty()) return {};
  const std::scoped_lock lock(mutex_);
  if (!id_) id_ = shown;
  if (id_ == shown) return {};
  return Error(ErrorCode::inconsistent_cluster_id,
               fmt::format("the broker belongs to cluster {}, but this client has been using cluster {}; check "
                           "bootstrap.servers, and open a new client if the change is meant",
                           *shown, *id_));
}

void ClusterIdentity::fail(const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (has_failed_) return;
  failure_ = error;
  has_failed_ = true;
}

}  // namespace weir::detail

namespace weir::client {

void bind_to_one_cluster(ClientConfig& config) {
  if (!config.cluster_identity) config.cluster_identity = std::make_shared<detail::ClusterIdentity>();
}

}  // namespace weir::client
