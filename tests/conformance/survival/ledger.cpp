#include "tests/conformance/survival/ledger.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iterator>
#include <set>
#include <stdexcept>

#include <fmt/core.h>

#include <weir/serde.hpp>
#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test::survival {
namespace {

namespace sr = schema_registry;

constexpr std::int32_t ledger_partitions = 3;
constexpr unsigned account_count = 12;

Properties saved_and_loaded(const std::filesystem::path& directory, std::string_view settings) {
  const auto path = directory / "ledger.properties";
  std::ofstream(path) << "application.id=" << unique_name("ledger") << "\nstate.dir=" << (directory / "state").string()
                      << "\nprocessing.guarantee=exactly_once_v2\n"
                         "deserialization.exception.handler=skip\n"
                         "processing.exception.handler=skip\n"
                         "production.exception.handler=skip\n"
                      << settings;
  return Properties::load(path).value();
}

sr::Client registry_of(const Properties& properties) {
  return sr::Client::open(sr::Config::from_properties(properties).value()).value();
}

/// Counts the reads of one topic as they begin.
struct CountingSerde {
  sr::AvroSerde<Payment> avro;
  std::string topic;
  std::atomic<int>* reads;

  void serialize(const Payment& payment, std::string& out, const SerdeContext& context) const {
    avro.serialize(payment, out, context);
  }
  Result<void> deserialize(std::string_view bytes, Payment& payment, const SerdeContext& context) const {
    if (context.topic == topic) ++*reads;
    return avro.deserialize(bytes, payment, context);
  }
};

void add_payment(const Account& /*account*/, const Payment& payment, Balance& balance) {
  ++balance.payments;
  balance.cents += payment.cents;
  balance.last_payment = payment.id;
}

}  // namespace

std::string text_of(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

Ledger::Ledger(ClientConfig cluster, std::string_view settings)
    : cluster_(std::move(cluster)),
      input_(create_topic(ledger_partitions, {}, cluster_)),
      journal_(create_topic(1, {}, cluster_)),
      balances_(create_topic(1, {}, cluster_)),
      properties_(saved_and_loaded(directory_.path(), settings)),
      registry_(registry_of(properties_)),
      producer_(Producer::open({.client = cluster_}).value()) {
  add_version();
}

void Ledger::start() {
  const sr::Client registry = registry_of(properties_);
  streams::Builder builder;
  const CountingSerde serde{sr::AvroSerde<Payment>(registry), input_, &reads_};
  const auto payments = builder.stream<streams::Ignored, Payment>(input_, {.value_serde = serde});
  payments.to(journal_);
  payments
      .group_by([](const auto&, const Payment& payment) { return Account{payment.account}; },
                {.key_serde = sr::AvroSerde<Account>(registry)})
      // Without the cache, each payment has a result of its own.
      .aggregate(Balance{}, add_payment,
                 {.name = "balances", .value_serde = sr::AvroSerde<Balance>(registry), .caching = false})
      .to_stream()
      .to(balances_);

  streams::Config config = streams::Config::from_properties(properties_).value();
  config.client.log_level = LogLevel::info;
  config.client.log_sink = [this](const LogEvent& event) {
    const std::scoped_lock lock(log_mutex_);
    log_.append(event.message).append("\n");
  };
  application_.reset();
  application_ = streams::Application::open(builder.build(), config).value();
  application_->start().value();
}

int Ledger::add_version() {
  // The new field comes first, so a reader that ignores the writer's schema gets wrong values.
  const std::string text = fmt::format(
      R"({{"type":"record","name":"survival.Payment","fields":[{{"name":"{}","type":"string","default":"new"}},)"
      R"({{"name":"id","type":"long"}},{{"name":"account","type":"string"}},{{"name":"cents","type":"long"}}]}})",
      fmt::format("remark{}", versions_.size()));
  const auto registered = registry_.register_schema(input_ + "-value", {.type = sr::SchemaType::avro, .text = text});
  versions_.emplace_back(registered.value().id, avro::Schema::parse(text).value());
  return static_cast<int>(versions_.size()) - 1;
}

void Ledger::pay(std::initializer_list<Payments> batches) {
  const auto partition = static_cast<std::int32_t>(random_() % ledger_partitions);
  for (const auto& [count, version] : batches) {
    const auto& [id, schema] = versions_.at(version);
    const auto writer = avro::Writer<Payment>::create(schema).value();
    for (int i = 0; i < count; ++i) {
      payments_.push_back({.id = std::ssize(payments_),
                           .account = fmt::format("account-{}", random_() % account_count),
                           .cents = static_cast<std::int64_t>(random_() % 100'000)});
      std::string bytes(1, '\0');
      for (int shift = 24; shift >= 0; shift -= 8) bytes += static_cast<char>(id >> shift);
      writer.write(payments_.back(), bytes).value();
      producer_.send({.topic = input_, .partition = partition, .value = bytes}).value();
    }
  }
  producer_.flush().value();
}

std::string Ledger::log() const {
  const std::scoped_lock lock(log_mutex_);
  return log_;
}

void Ledger::await(const std::string& what, const std::function<bool()>& condition) try {
  test::await(what, [&] {
    if (const auto error = application().error()) throw Exception(*error);
    return condition();
  });
} catch (const std::exception& failure) {
  throw std::runtime_error(fmt::format("{}\nThe application has logged:\n{}", failure.what(), log()));
}

std::vector<Record> Ledger::results() const { return read_all(balances_, IsolationLevel::read_committed, cluster_); }

void Ledger::await_results() {
  await("a result for each payment", [&] { return results().size() >= payments_.size(); });
}

void Ledger::await_log(std::string_view text) {
  await(fmt::format("a log line with '{}'", text), [&] { return log().find(text) != std::string::npos; });
}

void Ledger::await_read(int count) {
  await(fmt::format("the read of payment {}", count), [&] { return reads_ >= count; });
}

void Ledger::await_aborted_work() {
  await("an aborted transaction", [&] {
    // In this order, all that is counted first has been committed or aborted when the second count is taken.
    const std::size_t written = read_all(journal_, IsolationLevel::read_uncommitted, cluster_).size();
    return written > read_settled(journal_, cluster_).size();
  });
}

std::map<std::string, Balance> Ledger::model() const {
  std::map<std::string, Balance> balances;
  for (const Payment& payment : payments_) {
    ++balances[payment.account].payments;
    balances[payment.account].cents += payment.cents;
  }
  return balances;
}

void Ledger::close_and_check() {
  await_results();
  INFO(log());
  application().close().value();
  check_journal();
  check_balances();
}

void Ledger::check_journal() const {
  RecordReader<streams::Ignored, Payment> reader({}, sr::AvroSerde<Payment>(registry_));
  std::vector<Payment> journal;
  streams::Ignored key;
  for (const Record& record : read_settled(journal_, cluster_))
    reader.read(record, key, journal.emplace_back()).value();
  std::ranges::sort(journal, {}, &Payment::id);
  REQUIRE(journal.size() == payments_.size());
  CHECK((journal == payments_));
}

// The partitions of the input may interleave in any order, so each result is set against the one before.
void Ledger::check_balances() const {
  RecordReader<Account, Balance> reader(sr::AvroSerde<Account>{registry_}, sr::AvroSerde<Balance>{registry_});
  std::map<std::string, Balance> latest;
  std::set<std::int64_t> applied;
  for (const Record& record : read_settled(balances_, cluster_)) {
    Account account;
    Balance balance;
    reader.read(record, account, balance).value();
    const Payment& payment = payments_.at(balance.last_payment);
    const Balance before = std::exchange(latest[account.name], balance);
    REQUIRE(applied.insert(payment.id).second);
    REQUIRE(account.name == payment.account);
    REQUIRE(balance.payments == before.payments + 1);
    REQUIRE(balance.cents == before.cents + payment.cents);
  }
  CHECK(applied.size() == payments_.size());
  for (const auto& [account, expected] : model()) CHECK(latest[account].cents == expected.cents);
}

}  // namespace weir::test::survival
