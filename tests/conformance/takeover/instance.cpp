#include "tests/conformance/takeover/instance.hpp"

#include <atomic>
#include <chrono>
#include <optional>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include <weir/streams/application.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

const Process& jvm() {
  static const TemporaryDirectory state;
  static const Process process([] {
    Command command = java("Takeover", {bootstrap(), state.path()});
    // The JVM is killed in the end, and would leave its copy of RocksDB behind.
    command.environment["ROCKSDB_SHAREDLIB_DIR"] = state.path();
    command.interactive = true;
    return command;
  }());
  return process;
}

class JavaInstance final : public Instance {
 public:
  explicit JavaInstance(const Deployment& deployment) : id_(deployment.id), earlier_output_(jvm().out().size()) {
    const Topics& topics = deployment.topics;
    jvm().write(fmt::format("start {} {} {} {} {} {}\n", id_, deployment.topology,
                            deployment.exactly_once ? "exactly_once_v2" : "at_least_once", topics.left, topics.right,
                            topics.output));
  }

  std::string describe() const override { return await_reply("topology " + id_ + "\n", "started " + id_ + "\n"); }

  void check() const override {
    if (!jvm().running()) throw std::runtime_error("Java has failed: " + jvm().err());
  }

  void begin_stop() override {
    if (!std::exchange(is_stopping_, true)) jvm().write("stop " + id_ + "\n");
  }

  std::int64_t stop() override {
    begin_stop();
    return std::stoll(await_reply("read " + id_ + " ", "stopped " + id_ + "\n"));
  }

 private:
  std::string await_reply(const std::string& opening, const std::string& closing) const {
    std::string text;
    await("Java to print " + closing, [&] {
      check();
      text = jvm().out().substr(earlier_output_);
      return text.find(closing) != std::string::npos;
    });
    const std::size_t start = text.find(opening) + opening.size();
    return text.substr(start, text.find(closing) - start);
  }

  std::string id_;
  std::size_t earlier_output_;
  bool is_stopping_ = false;
};

class WeirInstance final : public Instance {
 public:
  WeirInstance(const Deployment& deployment, streams::Config config)
      : topology_(port_of(deployment.topology, deployment.topics, read_)) {
    config.client = client_config();
    config.application_id = deployment.id;
    if (!deployment.exactly_once) config.processing_guarantee = streams::ProcessingGuarantee::at_least_once;
    config.state_dir = state_.path();
    config.commit_interval = 200ms;
    config.producer.transaction_timeout = 2min;
    config.emit_interval = 0ms;
    application_ = streams::Application::open(topology_, config).value();
    application_->start().value();
  }

  std::string describe() const override { return topology_.describe(); }

  void check() const override {
    if (const auto error = application_->error()) throw Exception(*error);
  }

  std::int64_t stop() override {
    application_->close().value();
    return read_;
  }

 private:
  std::atomic<std::int64_t> read_ = 0;
  streams::Topology topology_;
  TemporaryDirectory state_;
  std::optional<streams::Application> application_;
};

}  // namespace

std::unique_ptr<Instance> start_java(const Deployment& deployment) {
  return std::make_unique<JavaInstance>(deployment);
}

std::unique_ptr<Instance> start_weir(const Deployment& deployment) { return start_weir_with(deployment, {}); }

std::unique_ptr<Instance> start_weir_with(const Deployment& deployment, streams::Config config) {
  return std::make_unique<WeirInstance>(deployment, std::move(config));
}

}  // namespace weir::test
