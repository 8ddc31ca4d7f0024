#pragma once

// An exactly-once application on Avro topics, with its input and a batch model of its results.

#include <atomic>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <mutex>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/producer.hpp>
#include <weir/properties.hpp>
#include <weir/schema_registry.hpp>
#include <weir/streams/application.hpp>

#include "tests/support/temporary_directory.hpp"

namespace weir::test::survival {

struct Payment {
  std::int64_t id = 0;
  std::string account{};
  std::int64_t cents = 0;

  friend bool operator==(const Payment&, const Payment&) = default;
};
WEIR_AVRO_RECORD(Payment, "survival.Payment", id, account, cents);

struct Account {
  std::string name{};
};
WEIR_AVRO_RECORD(Account, "survival.Account", name);

struct Balance {
  std::int64_t payments = 0;
  std::int64_t cents = 0;
  std::int64_t last_payment = 0;
};
WEIR_AVRO_RECORD(Balance, "survival.Balance", payments, cents, last_payment);

struct Payments {
  int count = 0;
  /// Of the schema that they are written in.
  int version = 0;
};

/// The application copies each payment to a journal, repartitions it by account, and writes the balance after it.
/// Every handler skips, so a failure that is taken for a bad record shows as a missing result.
class Ledger {
 public:
  /// The test itself uses `cluster`. The application gets one properties file, which ends with `settings`: those must
  /// name its brokers and its registry.
  Ledger(ClientConfig cluster, std::string_view settings);

  /// Opens the application and starts it.
  void start();
  streams::Application& application() { return application_.value(); }

  /// Registers a schema that no record has yet, for `pay`. Version 0 is there from the start.
  int add_version();
  /// Writes these in a row, to one partition. It needs no registry.
  void pay(std::initializer_list<Payments> batches);

  /// Waits until there are as many committed results as payments.
  void await_results();
  /// Waits until the application has logged `text`.
  void await_log(std::string_view text);
  /// Waits until the application has begun to read so many payments.
  void await_read(int count);
  /// Waits until the journal has records of a transaction that was aborted.
  void await_aborted_work();
  /// Those that are committed.
  std::vector<Record> results() const;

  /// Closes the application, and checks that each payment has had its effect exactly once.
  void close_and_check();
  /// What the payments so far add up to, by account. `last_payment` is not set.
  std::map<std::string, Balance> model() const;

 private:
  std::string log() const;
  void await(const std::string& what, const std::function<bool()>& condition);
  void check_journal() const;
  void check_balances() const;

  ClientConfig cluster_;
  TemporaryDirectory directory_;
  std::string input_;
  std::string journal_;
  std::string balances_;
  Properties properties_;
  /// The test's own, so that it warms no cache of the application.
  schema_registry::Client registry_;
  Producer producer_;
  std::vector<std::pair<std::int32_t, avro::Schema>> versions_;
  /// By their ids.
  std::vector<Payment> payments_;
  std::mt19937 random_{1};
  std::atomic<int> reads_ = 0;
  mutable std::mutex log_mutex_;
  std::string log_;
  std::optional<streams::Application> application_;
};

/// The whole of a file.
std::string text_of(const std::string& path);

}  // namespace weir::test::survival
