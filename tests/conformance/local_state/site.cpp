#include "tests/conformance/local_state/site.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace weir::test {

Site::Site(streams::Topology topology, streams::Config settings)
    : config(std::move(settings)), topology_(std::move(topology)) {
  config.state_dir = directory.path();
}

void Site::start() {
  app_.reset();
  restored = 0;
  config.client.log_level = LogLevel::info;
  config.client.log_sink = [this](const LogEvent& event) {
    const std::lock_guard lock(mutex_);
    log_.append(event.message) += '\n';
  };
  const auto add_up = [this](const streams::RestoreProgress& progress) {
    if (progress.stage == streams::RestoreProgress::Stage::finished) restored += progress.records;
  };
  app_ = streams::Application::open(topology_, config, {.restore_progress = add_up}).value();
  app_->start().value();
}

void Site::run() {
  start();
  await("RUNNING", [&] {
    throw_if_failed();
    return app_->state() == streams::State::running;
  });
}

void Site::stop() {
  app_->close().value();
  throw_if_failed();
  app_.reset();
}

std::string Site::failure() {
  await("ERROR", [&] { return app_->state() == streams::State::error; });
  std::string message = app_->error().value().message();
  app_.reset();
  return message;
}

void Site::throw_if_failed() const {
  if (const auto error = app_->error()) throw Exception(*error);
}

void Site::await_counts(const Counts& expected) {
  await("the counts", [&] {
    throw_if_failed();
    const auto page = app_->store<std::string, std::int64_t>("counts").value().all();
    Counts found;
    if (!page) return false;
    for (const auto& entry : page->entries) found[entry.key] = entry.value;
    return found == expected;
  });
}

void Site::await_rows(std::int64_t expected) {
  await("the rows", [&] {
    throw_if_failed();
    const auto page = app_->store<std::string, std::string>("rows").value().all();
    if (!page) return false;
    const auto fillers = std::ranges::count_if(page->entries, [](const auto& entry) { return entry.key == "filler"; });
    // A store that is not served has no entries either.
    return !page->entries.empty() && std::ssize(page->entries) - fillers == expected;
  });
}

void Site::await_log(const std::string& text) {
  await("the log to say: " + text, [&] {
    throw_if_failed();
    return log().find(text) != std::string::npos;
  });
}

std::string Site::log() const {
  const std::lock_guard lock(mutex_);
  return log_;
}

std::filesystem::path Site::slot() const { return directory.path() / config.application_id / "slot-0"; }

Scene::Scene(streams::ProcessingGuarantee guarantee)
    : config{.client = client_config(),
             .application_id = unique_name("app"),
             .processing_guarantee = guarantee,
             .commit_interval = std::chrono::milliseconds{100},
             .consumer = {.heartbeat_interval = std::chrono::milliseconds{200}}} {}

streams::Topology Scene::counting(const std::string& table) const {
  streams::Builder builder;
  builder.stream<std::string, std::string>(input).group_by_key().count({.name = "counts"});
  if (!table.empty()) builder.global_table<std::string, std::string>(table, {}, {.name = "rows"});
  return builder.build();
}

streams::Topology Scene::table() const {
  streams::Builder builder;
  builder.table<std::string, std::string>(input, {}, {.name = "rows"});
  return builder.build();
}

streams::Topology Scene::global_table(const std::string& topic) {
  streams::Builder builder;
  builder.global_table<std::string, std::string>(topic, {}, {.name = "rows"});
  return builder.build();
}

void Scene::write(const std::string& topic, int keys, std::optional<std::string> value) {
  for (int key = 0; key < keys; ++key) {
    producer.send({.topic = topic, .key = std::to_string(key), .value = value}).value();
  }
  producer.flush().value();
}

Counts Scene::each(int keys, std::int64_t count) {
  Counts counts;
  for (int key = 0; key < keys; ++key) counts[std::to_string(key)] = count;
  return counts;
}

void Scene::create_again(const std::string& topic) {
  admin.delete_topic(topic).value();
  await("the topic to be there again", [&] {
    return admin.create_topic({.name = topic, .partitions = 1}).has_value() || admin.describe_topic(topic).has_value();
  });
}

}  // namespace weir::test
