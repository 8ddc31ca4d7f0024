#include <utility>

#include <weir/admin.hpp>

#include "client/src/admin/admin_impl.hpp"
#include "client/src/config/validate.hpp"
#include "client/src/metadata/cluster_identity.hpp"

namespace weir {

Result<Admin> Admin::open(const ClientConfig& config) {
  if (auto valid = client::validate(config); !valid) return valid.error();
  ClientConfig named = config;
  named.client_id = client::choose_client_id(config, "admin");
  client::bind_to_one_cluster(named);
  auto network = client::NetworkClient::open(named, client::Logger(named, named.client_id), {});
  if (!network) return network.error();
  return Admin(std::make_unique<Impl>(std::move(named), std::move(*network)));
}

Admin::Admin(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Admin::Admin(Admin&&) noexcept = default;
Admin& Admin::operator=(Admin&&) noexcept = default;
Admin::~Admin() = default;

Result<ClusterDescription> Admin::describe_cluster(const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  client::Operation operation = impl_->begin(wait, "describe the cluster");
  const auto cluster = operation.retry([&] { return operation.look_up({}, std::vector<std::string>{}); });
  if (!cluster) return cluster.error();
  ClusterDescription description{.cluster_id = cluster->cluster_id.value_or(""), .controller = cluster->controller};
  for (const auto& [id, broker] : cluster->brokers) {
    description.brokers.push_back({id, broker.endpoint.host, broker.endpoint.port, broker.rack});
  }
  return description;
}

}  // namespace weir
