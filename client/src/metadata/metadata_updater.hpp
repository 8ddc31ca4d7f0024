#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/client_config.hpp>

#include "client/src/logger.hpp"
#include "client/src/machine/backoff.hpp"
#include "client/src/machine/machine.hpp"
#include "client/src/metadata/cluster_identity.hpp"
#include "client/src/metadata/cluster_merger.hpp"
#include "client/src/metadata/metadata_source.hpp"

namespace weir::client {

/// Keeps a client's view of the cluster fresh. To go back to the bootstrap servers, it publishes a snapshot
/// without brokers.
class MetadataUpdater final : public Machine, public MetadataSource {
 public:
  MetadataUpdater(const ClientConfig& config, Logger logger);

  const std::shared_ptr<const Cluster>& cluster() const override { return cluster_; }
  void watch(TopicInterest interest) override;
  void look_up(const std::string& topic, bool may_create) override;
  void forget(const std::vector<std::string>& topics) override;
  void request_refresh() override { need_ = Need::required; }
  void apply(const LeaderHint& hint) override;
  const std::optional<Error>& failure() const override { return failure_; }

  /// Like `request_refresh`, but a refresh that is under way will do, and a client that watches no topic makes only
  /// one attempt: it may have fallen idle.
  void suggest_refresh();

  /// Makes it the lasting `failure` that the client, in whichever part, has been led to another cluster.
  void follow_identity();

  void poll(Time now, Outbox& outbox) override;
  Time next_deadline() const override;

 private:
  enum class Need { none, suggested, required };

  Time refresh_time() const;
  Time look_up_time() const;
  TopicInterest take_look_ups();
  Result<void> accept_refresh(const protocol::MetadataResponse& response, const TopicInterest& asked, Time now);
  Result<void> accept_look_up(const protocol::MetadataResponse& response, const TopicInterest& asked, Time now);
  Cluster& own_cluster();
  void handle(const Reply<protocol::MetadataRequest>& reply, Time now);
  void handle_failure(const Error& error, Need need, Time now);
  bool watches_topics() const { return interest_.all_topics || !interest_.topics.empty(); }
  bool is_incomplete(const TopicInterest& interest) const;

  Millis max_age_;
  Millis rebootstrap_trigger_;
  Logger logger_;
  std::shared_ptr<detail::ClusterIdentity> identity_;
  ClusterMerger merger_;
  std::shared_ptr<const Cluster> cluster_ = std::make_shared<Cluster>();
  TopicInterest interest_;
  std::optional<Error> failure_;

  Need need_ = Need::none;
  /// Whether topics have been added since the last request. They skip the backoff.
  bool has_new_topics_ = false;
  Backoff backoff_;
  Time expires_at_ = never;
  Time rebootstrap_at_ = never;

  /// The topics to ask about by themselves, and whether the broker may create each.
  std::map<std::string, bool> look_ups_;
  bool has_new_look_ups_ = false;
  /// Of the last request.
  bool was_look_up_ = false;
  /// Whether `look_up` is in use, so that a missing topic is asked about only for those who wait for it.
  bool is_on_demand_ = false;
  Backoff look_up_backoff_;

  struct InFlight {
    TopicInterest asked;
    Need need = Need::none;
    bool is_look_up = false;
  };
  std::optional<InFlight> in_flight_;
};

}  // namespace weir::client
