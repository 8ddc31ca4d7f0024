#pragma once

#include <functional>
#include <memory>
#include <utility>

#include <weir/consumer_config.hpp>

#include "client/src/network_client.hpp"
#include "consumer/src/fetch/fetcher.hpp"
#include "consumer/src/position/offset_lister.hpp"
#include "consumer/src/post.hpp"
#include "consumer/src/topic_watcher.hpp"

namespace weir::consumer {

/// The consumer's machines on the network thread, and the way to reach them. Callbacks run on that thread.
class NetworkSide {
 public:
  struct Application {
    TopicWatcher::Application topics;
    std::function<void(FetchResult)> deliver;
  };

  /// `config` must outlive it.
  static Result<std::unique_ptr<NetworkSide>> start(const ConsumerConfig& config, const client::Logger& logger,
                                                    Application application);

  NetworkSide(const ConsumerConfig& config, const client::Logger& logger, Application application,
              std::unique_ptr<client::NetworkClient> network);

  void send(WatchTopics topics) { post(*network_, watcher_, std::move(topics)); }
  void send(OffsetQuery query) { post(*network_, lister_, std::move(query)); }
  void send(FetchUpdate update) { post(*network_, fetcher_, std::move(update)); }
  void send(CloseSessions command) { post(*network_, fetcher_, std::move(command)); }

  std::optional<Error> connection_failure() const { return network_->connection_failure(); }

 private:
  TopicWatcher watcher_;
  OffsetLister lister_;
  Fetcher fetcher_;
  std::unique_ptr<client::NetworkClient> network_;
};

}  // namespace weir::consumer
