#include "tests/conformance/manual/scene.hpp"

#include <stdexcept>
#include <utility>

#include <weir/admin.hpp>
#include <weir/streams/serde.hpp>

#include "tests/conformance/consumer/consuming.hpp"

namespace weir::test::manual {

using namespace std::chrono_literals;

void Ledger::apply(NullableBytes /*key*/, NullableBytes value) {
  const std::scoped_lock lock(mutex_);
  values_.emplace(value.value());
}

std::multiset<std::string> Ledger::values() const {
  const std::scoped_lock lock(mutex_);
  return values_;
}

void Workers::submit(std::function<void(Records)> work, Records records) {
  jobs_.remove_if([](const std::future<void>& job) { return job.wait_for(0s) == std::future_status::ready; });
  jobs_.push_back(std::async(std::launch::async, std::move(work), std::move(records)));
}

void Workers::wait() { jobs_.clear(); }

Scene::Scene(Loop loop, ClientConfig way)
    : loop_(std::move(loop)),
      way_(std::move(way)),
      prefix_(unique_name("manual") + "-"),
      input_(named(loop_.kind == Kind::counts_words ? "lines" : "fills")) {
  Admin admin = Admin::open(client_config()).value();
  admin.create_topic({.name = input_, .partitions = 1}).value();
  if (loop_.kind != Kind::applies) {
    const std::string output = named(loop_.kind == Kind::copies ? "copies" : "word-counts");
    admin.create_topic({.name = output, .partitions = 1}).value();
    reader_ = Consumer::open(consumer_config()).value();
    reader_->assign({{output, 0}}).value();
  }
  outcome_ = std::async(std::launch::async, loop_.run, std::ref(*this));
}

Scene::~Scene() { ask_to_stop(); }

const std::multiset<std::string>& Scene::results() {
  if (outcome_.wait_for(0s) == std::future_status::ready) {
    outcome_.get();
    throw std::runtime_error("the loop has ended");
  }
  if (!reader_) return results_ = ledger_.values();
  for (const RecordView& record : reader_->poll(0s).value()) {
    if (loop_.kind == Kind::copies) {
      results_.emplace(record.value.value());
      continue;
    }
    std::int64_t count = 0;
    streams::Serde<std::int64_t>::deserialize(record.value.value(), count).value();
    const std::string word(record.key.value());
    while (std::cmp_less(results_.count(word), count)) results_.insert(word);
  }
  return results_;
}

void Scene::finish() {
  ask_to_stop();
  outcome_.get();
}

Consumer& Scene::consumer() {
  consumer_ = Consumer::open({.client = way_,
                              .group_id = named("group"),
                              .auto_offset_reset = OffsetReset::earliest,
                              .enable_auto_commit = !loop_.commits_itself})
                  .value();
  consumer_->subscribe({input_}).value();
  return *consumer_;
}

Producer& Scene::producer() {
  return producer_.emplace(Producer::open({.client = way_, .transactional_id = named("copier")}).value());
}

void Scene::ask_to_stop() {
  running_ = false;
  stop_.request_stop();
}

}  // namespace weir::test::manual
