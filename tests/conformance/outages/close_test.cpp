#include <atomic>
#include <future>
#include <map>
#include <optional>

#include <weir/admin.hpp>

#include "tests/conformance/outages/relay.hpp"
#include "tests/conformance/outages/workloads.hpp"
#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr auto close_timeout = 1s;
/// For a busy machine. It is too short for a close() that ignored its timeout and took a destructor's.
constexpr auto tolerance = 1900ms;

/// One client that is brought into a state and then ended. Scenes run side by side, so they throw instead of asserting.
class Scene {
 public:
  Scene(Outage outage, bool calls_close, std::chrono::seconds destructor_timeout)
      : outage_(outage), calls_close_(calls_close), allowed_(calls_close ? close_timeout : destructor_timeout) {
    cluster.log_level = LogLevel::off;
    cluster.request_timeout = cluster.socket_connection_setup_timeout = 1min;
  }

  void begin_outage() { relay_.set(outage_); }

  void end(auto subject) {
    begin_outage();
    const auto start = std::chrono::steady_clock::now();
    {
      auto ending = std::move(subject);
      if (calls_close_) std::ignore = ending.close(close_timeout);
    }
    const auto taken = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
    lateness_ = taken - allowed_;
  }

  std::chrono::milliseconds lateness() const { return lateness_.value(); }

 private:
  Relay relay_;
  Outage outage_;
  bool calls_close_;
  std::chrono::seconds allowed_;
  std::optional<std::chrono::milliseconds> lateness_;

 public:
  ClientConfig cluster = relay_.client_config();
};

using States = std::map<std::string, std::function<void(Scene&)>>;

void end_in_every_way(const States& states, std::chrono::seconds destructor_timeout) {
  const std::map<std::string, Outage> brokers{
      {"up", Outage::none}, {"refusing", Outage::refusing}, {"silent", Outage::silent}};
  std::map<std::string, std::future<std::chrono::milliseconds>> scenes;
  for (const auto& state : states) {
    for (const auto& broker : brokers) {
      for (const bool calls_close : {true, false}) {
        const std::string name =
            state.first + ", broker " + broker.first + (calls_close ? ", close()" : ", destructor");
        scenes[name] = std::async(std::launch::async, [=] {
          Scene scene(broker.second, calls_close, destructor_timeout);
          state.second(scene);
          return scene.lateness();
        });
      }
    }
  }
  for (auto& [name, scene] : scenes) {
    INFO(name);
    CHECK(scene.get() < tolerance);
  }
}

void await_members(const std::string& group_id, std::size_t count, const std::function<void()>& meanwhile) {
  Admin admin = Admin::open(client_config()).value();
  await("the members of " + group_id, [&] {
    meanwhile();
    const auto group = admin.describe_group(group_id);
    return group && group->members.size() == count;
  });
}

States consumer_states(GroupProtocol protocol) {
  const std::string topic = create_topic(2);
  write_keyed(topic, 2);
  const auto subscribed = [topic](const ConsumerConfig& config) {
    Consumer consumer = Consumer::open(config).value();
    consumer.subscribe({topic}).value();
    return consumer;
  };
  const auto reading = [=](const ConsumerConfig& config) {
    Consumer consumer = subscribed(config);
    await("a record", [&] { return !consumer.poll(10ms).value().empty(); });
    return consumer;
  };
  const auto joining = [=](ConsumerConfig config, const ClientConfig& cluster) {
    config.client = cluster;
    Consumer consumer = subscribed(config);
    await_members(config.group_id, 2, [&] { consumer.poll(10ms).value(); });
    return consumer;
  };
  ClientConfig direct = client_config();
  direct.log_level = LogLevel::off;

  States states;
  states["before it has reached a broker"] = [=](Scene& scene) {
    scene.begin_outage();
    Consumer consumer = subscribed(member_config(protocol, scene.cluster));
    consumer.poll(0ms).value();
    scene.end(std::move(consumer));
  };
  states["with positions to commit"] = [=](Scene& scene) {
    scene.end(reading(member_config(protocol, scene.cluster)));
  };
  states["in a join that another member holds up"] = [=](Scene& scene) {
    const ConsumerConfig config = member_config(protocol, direct);
    const Consumer idle = reading(config);
    scene.end(joining(config, scene.cluster));
  };
  states["with a rebalance that it has not polled"] = [=](Scene& scene) {
    const ConsumerConfig config = member_config(protocol, scene.cluster);
    Consumer consumer = reading(config);
    const Consumer other = joining(config, direct);
    // Long enough for a heartbeat to bring the news.
    std::this_thread::sleep_for(500ms);
    scene.end(std::move(consumer));
  };
  if (protocol == GroupProtocol::consumer) return states;
  states["in a join that it keeps its partitions through"] = [=](Scene& scene) {
    const ConsumerConfig config = member_config(protocol, scene.cluster);
    Consumer consumer = reading(config);
    const Consumer other = joining(config, direct);
    // The second round of the rebalance waits for the other member, which polls no more.
    await("a partition to be given up", [&] { return consumer.poll(10ms) && consumer.assignment().size() == 1; });
    consumer.poll(100ms).value();
    scene.end(std::move(consumer));
  };
  return states;
}

TEST_CASE("a classic consumer ends by its deadline in every state") {
  end_in_every_way(consumer_states(GroupProtocol::classic), 3s);
}

TEST_CASE("a consumer under the consumer protocol ends by its deadline in every state", "[kip848]") {
  end_in_every_way(consumer_states(GroupProtocol::consumer), 3s);
}

TEST_CASE("a producer ends by its deadline in every state") {
  const std::string topic = create_topic(1);
  // The destructor waits as long as these let close() wait.
  const auto config_for = [](const Scene& scene, const std::string& transactional_id) {
    ProducerConfig config{
        .client = scene.cluster, .max_block = 5s, .delivery_timeout = 5s, .transactional_id = transactional_id};
    config.client.request_timeout = 4s;
    return config;
  };
  const auto with_unsent = [&](Scene& scene, const std::string& transactional_id) {
    Producer producer = Producer::open(config_for(scene, transactional_id)).value();
    if (!transactional_id.empty()) {
      producer.init_transactions().value();
      producer.begin_transaction().value();
    }
    producer.send({.topic = topic, .value = "stored"}).value();
    producer.flush().value();
    scene.begin_outage();
    producer.send({.topic = topic, .value = "unsent"}).value();
    return producer;
  };

  States states;
  states["with records to deliver"] = [&](Scene& scene) { scene.end(with_unsent(scene, "")); };
  states["in a transaction"] = [&](Scene& scene) { scene.end(with_unsent(scene, unique_name("tx"))); };
  states["in a commit"] = [&](Scene& scene) {
    Producer producer = with_unsent(scene, unique_name("tx"));
    std::ignore = producer.commit_transaction(0ms);
    scene.end(std::move(producer));
  };
  states["in an abort"] = [&](Scene& scene) {
    Producer producer = with_unsent(scene, unique_name("tx"));
    std::ignore = producer.abort_transaction(0ms);
    scene.end(std::move(producer));
  };
  states["in init_transactions()"] = [&](Scene& scene) {
    scene.begin_outage();
    Producer producer = Producer::open(config_for(scene, unique_name("tx"))).value();
    std::ignore = producer.init_transactions(0ms);
    scene.end(std::move(producer));
  };
  end_in_every_way(states, 5s);
}

/// An application that commits nothing by itself for a minute.
struct SlowCommitter {
  SlowCommitter(const ClientConfig& cluster, streams::ProcessingGuarantee guarantee)
      : config{.client = cluster,
               .application_id = unique_name("app"),
               .processing_guarantee = guarantee,
               .commit_interval = 1min,
               .state_dir = directory.path(),
               .producer = {.transaction_timeout = 2min}} {}

  streams::Application start(const streams::Topology& topology, streams::Listeners listeners = {}) const {
    auto application = streams::Application::open(topology, config, std::move(listeners)).value();
    application.start().value();
    return application;
  }

  TemporaryDirectory directory;
  streams::Config config;
};

void end_with_uncommitted_work(Scene& scene, const std::string& input, streams::ProcessingGuarantee guarantee) {
  SlowCommitter setup(scene.cluster, guarantee);
  // Without a cache the changelog is written at once, which opens the transaction.
  setup.config.statestore_cache_max_bytes = 0;
  std::atomic<bool> has_processed = false;
  auto application = setup.start(counting(input, [&](auto) { has_processed = true; }));
  await("a record", [&] { return has_processed.load(); });
  await("its changelog record", [&, admin = std::make_shared<Admin>(Admin::open(client_config()).value())] {
    const TopicPartition changelog{setup.config.application_id + "-counts-changelog", 0};
    return admin->end_offsets({changelog}).value().at(changelog) > 0;
  });
  scene.end(std::move(application));
}

void end_while_restoring(Scene& scene, const std::string& input) {
  const SlowCommitter setup(scene.cluster, streams::ProcessingGuarantee::exactly_once_v2);
  const std::string changelog = setup.config.application_id + "-counts-changelog";
  Admin::open(client_config())
      ->create_topic({.name = changelog, .partitions = 1, .configs = {{"cleanup.policy", "compact"}}})
      .value();
  Admin::open(client_config())->alter_group_offsets(setup.config.application_id, {{{input, 0}, {0}}}).value();
  // The restore reads the first transaction, and waits for the end of the second.
  Producer writer = Producer::open({.client = client_config(), .transactional_id = unique_name("tx")}).value();
  writer.init_transactions().value();
  for (const bool commits : {true, false}) {
    writer.begin_transaction().value();
    writer.send({.topic = changelog, .key = "key", .value = std::string(8, '\0')}).value();
    (commits ? writer.commit_transaction() : writer.flush()).value();
  }
  std::atomic<bool> is_restoring = false;
  const auto note = [&](const streams::RestoreProgress& progress) { is_restoring = progress.records > 0; };
  auto application = setup.start(counting(input), {.restore_progress = note});
  await("the restore", [&] { return is_restoring.load(); });
  scene.end(std::move(application));
}

void end_while_joining(Scene& scene, const std::string& input) {
  ClientConfig direct = client_config();
  direct.log_level = LogLevel::off;
  SlowCommitter setup(direct, streams::ProcessingGuarantee::at_least_once);
  std::atomic<bool> is_blocked = false;
  std::optional<streams::Application> blocker;
  // Its destruction, which comes first, lets the blocker go on.
  std::promise<void> release;
  blocker = setup.start(counting(input, [&, released = release.get_future().share()](auto) {
    is_blocked = true;
    released.wait();
  }));
  await("the first instance to block", [&] { return is_blocked.load(); });
  setup.config.client = scene.cluster;
  auto application = setup.start(counting(input));
  await_members(setup.config.application_id, 2, [] {});
  scene.end(std::move(application));
}

TEST_CASE("a streams application ends by its deadline in every state") {
  using enum streams::ProcessingGuarantee;
  const std::string input = create_topic(1);
  write_keyed(input, 1);
  States states;
  states["before it has reached a broker"] = [&](Scene& scene) {
    scene.begin_outage();
    const SlowCommitter setup(scene.cluster, exactly_once_v2);
    scene.end(setup.start(counting(input)));
  };
  states["in a join"] = [&](Scene& scene) { end_while_joining(scene, input); };
  states["in a restore"] = [&](Scene& scene) { end_while_restoring(scene, input); };
  states["with work to commit"] = [&](Scene& scene) { end_with_uncommitted_work(scene, input, at_least_once); };
  states["in a transaction"] = [&](Scene& scene) { end_with_uncommitted_work(scene, input, exactly_once_v2); };
  end_in_every_way(states, 5s);
}

}  // namespace
}  // namespace weir::test
