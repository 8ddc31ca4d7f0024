#include "client/src/admin/blocking_client.hpp"

namespace weir::client {

BlockingClient::BlockingClient(std::unique_ptr<NetworkClient> network) : network_(std::move(network)) {
  network_->attach(*this);
}

void BlockingClient::submit(Route route, std::unique_ptr<Call> call) {
  {
    const std::scoped_lock lock(mutex_);
    unsent_.emplace_back(std::move(route), std::move(call));
  }
  network_->post([](Time) {});
}

void BlockingClient::poll(Time /*now*/, Outbox& outbox) {
  const std::scoped_lock lock(mutex_);
  for (auto& [route, call] : unsent_) outbox.submit(std::move(route), std::move(call));
  unsent_.clear();
}

}  // namespace weir::client
