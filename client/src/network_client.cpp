#include "client/src/network_client.hpp"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "client/src/connection/connection_pool.hpp"
#include "client/src/host/host.hpp"
#include "client/src/loop/event_loop.hpp"
#include "client/src/loop/network_thread.hpp"
#include "client/src/metadata/metadata_updater.hpp"

namespace weir::client {
namespace {

std::vector<Endpoint> bootstrap_endpoints(const ClientConfig& config) {
  std::vector<Endpoint> endpoints;
  endpoints.reserve(config.bootstrap_servers.size());
  for (const std::string& server : config.bootstrap_servers) endpoints.push_back(parse_endpoint(server).value());
  return endpoints;
}

class LoopClient final : public NetworkClient, private EventLoop::Member, private Outbox {
 public:
  LoopClient(EventLoop& loop, ClientConfig config, Security security, const Logger& logger, Options options)
      : config_(std::move(config)),
        loop_(loop),
        security_(std::move(security)),
        metadata_(config_, logger),
        pool_({config_, security_, loop.transport(), worker_, [this] { mark_ready(); },
               protocol::BufferPool(options.max_idle_buffer_bytes)},
              bootstrap_endpoints(config_), logger) {
    loop_.add(*this);
  }

  ~LoopClient() override { loop_.remove(*this); }

  void attach(Machine& machine) override {
    post([this, &machine](Time) { machines_.push_back(&machine); });
  }

  void post(std::function<void(Time)> task) override {
    {
      const std::scoped_lock lock(mutex_);
      posted_.push_back(std::move(task));
    }
    loop_.notify(*this);
  }

  MetadataSource& metadata() override { return metadata_; }
  Outbox& outbox() override { return *this; }
  std::optional<Error> connection_failure() const override { return pool_.last_failure(); }

 private:
  Time take_turn(Time now) override {
    now_ = now;
    pool_.poll(now);
    run_tasks();
    deliver_outcomes();
    metadata_.follow_identity();

    const std::uint64_t revision = metadata_.cluster()->revision;
    for (Machine* machine : machines_) machine->poll(now, *this);
    metadata_.poll(now, *this);
    pool_.poll(now);
    if (pool_.take_broken_data_connection()) metadata_.suggest_refresh();

    if (metadata_.cluster()->revision != revision) return now;
    Time deadline = std::min(pool_.next_deadline(), metadata_.next_deadline());
    for (const Machine* machine : machines_) deadline = std::min(deadline, machine->next_deadline());
    return deadline;
  }

  void leave() override { pool_.close_all(Error(ErrorCode::closed, "the client is closed"), now_); }

  void submit(Route route, std::unique_ptr<Call> call) override {
    // Even a client that watches no topic must know the brokers: its bootstrap server may die.
    if (metadata_.cluster()->brokers.empty()) metadata_.suggest_refresh();
    follow_metadata();
    pool_.submit(std::move(route), std::move(call), now_);
  }

  void run_tasks() {
    {
      const std::scoped_lock lock(mutex_);
      running_.swap(posted_);
    }
    for (const auto& task : running_) task(now_);
    running_.clear();
  }

  void deliver_outcomes() {
    pool_.take_outcomes(outcomes_);
    for (auto& [call, exchange, error] : outcomes_) {
      if (!error) {
        call->complete(std::move(exchange), now_);
        continue;
      }
      // The broker may have gone or moved.
      if (error->recovery() == Recovery::retry) metadata_.suggest_refresh();
      call->fail(std::move(*error), std::move(exchange), now_);
    }
    outcomes_.clear();
    follow_metadata();
  }

  void follow_metadata() {
    const Cluster& cluster = *metadata_.cluster();
    if (std::exchange(routed_revision_, cluster.revision) != cluster.revision) pool_.use_brokers(cluster.brokers, now_);
  }

  // First, since it keeps the network thread alive.
  const ClientConfig config_;
  EventLoop& loop_;
  const Security security_;
  ThreadWorker worker_{[this] { loop_.notify(*this); }};
  MetadataUpdater metadata_;
  ConnectionPool pool_;
  std::vector<Machine*> machines_;
  Time now_{};
  std::uint64_t routed_revision_ = 0;
  std::vector<Outcome> outcomes_;
  std::vector<std::function<void(Time)>> running_;

  std::mutex mutex_;
  std::vector<std::function<void(Time)>> posted_;
};

}  // namespace

std::string choose_client_id(const ClientConfig& config, std::string_view kind) {
  return config.client_id.empty() ? fmt::format("weir-{}-{}", kind, host().next_serial_number()) : config.client_id;
}

Result<std::unique_ptr<NetworkClient>> NetworkClient::open(const ClientConfig& config, Logger logger, Options options) {
  auto security = Security::load(config, logger);
  if (!security) return security.error();
  ClientConfig threaded = config;
  bind_to_one_cluster(threaded);
  if (!threaded.network_thread || threaded.network_thread->is_inherited()) {
    auto thread = start_network_thread();
    if (!thread) return thread.error();
    threaded.network_thread = std::move(*thread);
  }
  return std::make_unique<LoopClient>(threaded.network_thread->loop(), threaded, std::move(*security), logger, options);
}

std::unique_ptr<NetworkClient> NetworkClient::open_on(EventLoop& loop, const ClientConfig& config, Logger logger,
                                                      Options options) {
  ClientConfig bound = config;
  bind_to_one_cluster(bound);
  return std::make_unique<LoopClient>(loop, bound, Security::load(config, logger).value(), logger, options);
}

}  // namespace weir::client
