#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include <weir/admin.hpp>
#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {

/// Where one instance runs, again and again, on a state directory of its own.
class Site {
 public:
  Site(streams::Topology topology, streams::Config settings);

  void start();
  /// Returns once it runs.
  void run();
  /// Throws if it has failed.
  void stop();
  /// Waits for it to fail, and returns why.
  std::string failure();

  /// Waits until the store "counts" of this instance has just these entries.
  void await_counts(const Counts& expected);
  /// The same for the keys of the store "rows", without "filler".
  void await_rows(std::int64_t expected);
  void await_log(const std::string& text);
  std::string log() const;
  std::filesystem::path slot() const;

  TemporaryDirectory directory;
  streams::Config config;
  /// The records that its last start has restored.
  std::atomic<std::int64_t> restored = 0;

 private:
  void throw_if_failed() const;

  streams::Topology topology_;
  mutable std::mutex mutex_;
  std::string log_;
  std::optional<streams::Application> app_;
};

/// An application with one input partition, and so one task.
struct Scene {
  explicit Scene(streams::ProcessingGuarantee guarantee);

  /// Counts the input by key in "counts". With `table`, it also keeps that topic in the global store "rows".
  streams::Topology counting(const std::string& table = {}) const;
  /// Keeps the input in "rows".
  streams::Topology table() const;
  static streams::Topology global_table(const std::string& topic);

  /// Writes the keys "0" to `keys - 1`.
  void write(const std::string& topic, int keys, std::optional<std::string> value = "v");
  static Counts each(int keys, std::int64_t count);
  /// Replaces a topic as a broker does that creates topics on demand.
  void create_again(const std::string& topic);

  Admin admin = Admin::open(client_config()).value();
  Producer producer = Producer::open({.client = client_config()}).value();
  std::string input = create_topic(1);
  streams::Config config;
};

}  // namespace weir::test
