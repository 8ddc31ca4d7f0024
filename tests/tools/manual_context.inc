// What the manual's snippets take for granted. test_manual.py makes each snippet of docs/some-page.md a function in
// manual::some_page_md. Nothing is linked, so nothing here needs a definition.

#include <algorithm>
#include <cassert>
#include <iostream>
#include <set>

#include <weir/admin.hpp>
#include <weir/consumer.hpp>
#include <weir/producer.hpp>
#include <weir/streams.hpp>
#include <weir/streams/json.hpp>
#include <weir/streams/testing.hpp>

namespace manual {

namespace ws = weir::streams;
using namespace std::chrono_literals;

/// Gives a type a serde.
struct Message {};

}  // namespace manual

template <std::derived_from<manual::Message> T>
struct weir::streams::Serde<T> {
  static void serialize(const T& value, std::string& out);
  static weir::Result<void> deserialize(std::string_view bytes, T& value);
};

namespace manual {

struct Order : Message {
  bool is_open = false;
  std::string customer{};
  std::string customer_id{};
  std::string product_id{};
  std::int64_t cents = 0;
};
struct Trade : Message {
  double price = 0;
  std::int64_t shares = 0;
};
struct Ledger {
  void apply(weir::NullableBytes key, weir::NullableBytes value);
  void close(std::span<const weir::TopicPartition> partitions);
};

extern weir::Admin admin;
extern ws::Application app;
extern ws::Builder builder;
extern weir::ClientConfig client;
extern weir::Consumer consumer;
extern Ledger ledger;
extern weir::Producer producer;
extern bool running;
extern std::stop_token stop;
extern ws::Stream<std::string, std::string> stream;
extern ws::Topology topology;
extern ws::Stream<std::string, Trade> trades;

ws::Topology count_words(const std::string& input, const std::string& output);
std::vector<std::string> split_words(const std::string& line);
void warn(const weir::Error& error);

namespace consumer_md {
struct Workers {
  void submit(std::function<void(weir::Records)> work, weir::Records records);
  void wait();
};
extern Workers workers;
}  // namespace consumer_md

namespace dsl_md {
struct Account : Message {};
struct Alert : Message {
  bool is_audit = false;
  bool is_test = false;
  bool is_urgent = false;
};
struct Payment : Message {};
struct Position : Message {
  std::int64_t shares = 0;
};
extern ws::Stream<std::string, Alert> alerts;
extern ws::GroupedStream<std::string, Order> orders;
extern ws::GroupedStream<std::string, Payment> payments;
void add_order(const std::string& key, const Order& order, Account& account);
void add_payment(const std::string& key, const Payment& payment, Account& account);
}  // namespace dsl_md

namespace exactly_once_md {
extern ws::Config config;
}  // namespace exactly_once_md

namespace joins_md {
struct Customer : Message {
  std::string address{};
};
struct Fill : Message {};
struct Invoice {
  Order order{};
  std::string address{};
};
struct Product : Message {};
struct Session : Message {};
extern ws::Table<std::string, Customer> customers;
extern ws::Stream<std::string, Order> orders;
extern ws::Table<std::string, Order> order_table;
extern ws::GlobalTable<std::string, Product> products;
Order add_customer(const Order& order, const Customer& customer);
Order add_price(const Order& order, const Product& product);
Order settle(const Order& order, const std::optional<Fill>& fill);
}  // namespace joins_md

namespace metrics_md {
struct Response {
  void set_content(const std::string& body, std::string_view type);
};
extern weir::ConsumerConfig config;
extern Response response;
void my_log(weir::LogLevel level, std::string_view source, std::string_view message);
}  // namespace metrics_md

namespace producer_md {
extern weir::ProducerConfig config;
}  // namespace producer_md

namespace queries_md {
extern std::string code;
extern ws::ReadOnlyKeyValueStore<std::string, std::int64_t> counts;
ws::ProcessorContext& context();
void redirect(const std::string& host);
void reply(std::optional<std::int64_t> count);
void show(const std::string& word, std::int64_t count);
void try_again_later();
}  // namespace queries_md

namespace security_md {
struct Issuer {
  std::string current_token(const std::stop_token& stop);
};
extern Issuer issuer;
extern std::string password;
}  // namespace security_md

namespace state_md {
class MyLmdbStore final : public ws::CustomStore {
 public:
  explicit MyLmdbStore(const std::filesystem::path& directory);
  std::optional<std::string> get(std::string_view key) const override;
  std::optional<Entry> first_from(std::string_view key) const override;
  std::optional<Entry> last_before(std::optional<std::string_view> key) const override;
  void write(std::span<const Write> writes, std::string_view checkpoint) override;
  std::optional<std::string> checkpoint() const override;
  void erase_before(std::string_view key) override;
  void clear() override;
};
}  // namespace state_md

namespace testing_a_topology_md {
extern ws::TestDriver driver;
extern ws::TestInputTopic<std::string, std::string> lines;
}  // namespace testing_a_topology_md

namespace time_md {
extern ws::WindowedStream<std::string, Trade, ws::TimeWindows> windowed;
}  // namespace time_md

namespace windows_md {
using User = std::string;
struct Bar : Message {
  void add(const Trade& trade);
};
struct Click : Message {};
struct Visit : Message {
  void include(const Visit& earlier);
};
extern ws::GroupedStream<User, Click> clicks;
extern ws::WindowedStream<std::string, Trade, ws::TimeWindows> windowed;
void add_click(const User& user, const Click& click, Visit& visit);
}  // namespace windows_md

}  // namespace manual
