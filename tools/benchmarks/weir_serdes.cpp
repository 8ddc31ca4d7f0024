// Weir's serdes for JSON and Avro, without Kafka. java/JsonPeer.java and java/AvroPeer.java do the same.

#include <bit>
#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <absl/strings/escaping.h>

#include "tools/benchmarks/measurement.hpp"
#include "tools/benchmarks/order_serde.hpp"
#include "tools/benchmarks/purchase_serdes.hpp"

namespace weir::bench {
namespace {

struct Json {
  using Value = Purchase;

  static std::vector<Purchase> samples() { return sample_purchases(); }
  static std::string reference(const Purchase& purchase) { return reference_text(purchase); }

  static void read(std::string_view bytes, Purchase& purchase) {
    streams::Serde<Purchase>::deserialize(bytes, purchase).value();
  }
  static void write(const Purchase& purchase, std::string& out) { streams::Serde<Purchase>::serialize(purchase, out); }
};

struct Avro {
  using Value = Order;

  static std::vector<Order> samples() { return sample_orders(); }
  static std::string reference(const Order& order) { return reference_bytes(order); }

  void read(std::string_view bytes, Order& order) const { serde.deserialize(bytes, order, context).value(); }
  void write(const Order& order, std::string& out) const { serde.serialize(order, out, context); }

  schema_registry::AvroSerde<Order> serde = order_serde();
  SerdeHeaders headers;
  SerdeContext context{.topic = "orders", .headers = &headers};
};

// These use every member.

std::uint64_t sum_of(const std::string& text) { return text.size() + static_cast<std::uint8_t>(text.back()); }

std::uint64_t sum_of(const Purchase& purchase) {
  return sum_of(purchase.id) + sum_of(purchase.product) + sum_of(purchase.country) + sum_of(purchase.note) +
         (purchase.gift ? 1 : 0) + static_cast<std::uint64_t>(purchase.time + purchase.customer + purchase.quantity) +
         std::bit_cast<std::uint64_t>(purchase.price) + std::bit_cast<std::uint64_t>(purchase.discount);
}

std::uint64_t sum_of(const Order& order) {
  std::uint64_t sum = sum_of(order.purchase) + sum_of(order.recipient) + sum_of(order.email) + sum_of(order.street) +
                      sum_of(order.city) + (order.coupon ? sum_of(*order.coupon) : 0);
  for (const std::int64_t parcel : order.parcels) sum += static_cast<std::uint64_t>(parcel);
  return sum;
}

void add_value(Tally& tally, const auto& value) {
  tally.checksum += sum_of(value);
  ++tally.records;
}

void add_document(Tally& tally, std::string_view bytes) {
  tally.checksum += bytes.size() + static_cast<std::uint8_t>(bytes[bytes.size() / 2]);
  ++tally.records;
}

/// Writes a document in Base64 to each line of the payloads, and prints the tally that a run must have.
template <class Format, bool IsForReading>
void prepare(const Job& job) {
  const auto values = Format::samples();
  std::vector<std::string> documents;
  std::ofstream file(job.payloads);
  for (const auto& value : values) {
    file << absl::Base64Escape(documents.emplace_back(Format::reference(value))) << '\n';
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + job.payloads);
  Tally tally;
  for (std::size_t i = 0; i < job.records; ++i) {
    IsForReading ? add_value(tally, values[i % values.size()]) : add_document(tally, documents[i % values.size()]);
  }
  Stopwatch().stop(tally);
}

std::vector<std::string> read_documents(const Job& job) {
  std::ifstream file(job.payloads);
  std::vector<std::string> documents;
  for (std::string line; std::getline(file, line);) {
    if (!absl::Base64Unescape(line, &documents.emplace_back())) throw std::runtime_error("a payload is not Base64");
  }
  if (documents.empty()) throw std::runtime_error("cannot read " + job.payloads);
  return documents;
}

template <class Format>
void read_values(const Job& job) {
  const std::vector<std::string> documents = read_documents(job);
  Format format;
  typename Format::Value value;
  Tally tally;
  const Stopwatch stopwatch;
  for (std::size_t next = 0; tally.records < job.records; next = next + 1 == documents.size() ? 0 : next + 1) {
    format.read(documents[next], value);
    add_value(tally, value);
  }
  stopwatch.stop(tally);
}

template <class Format>
void write_values(const Job& job) {
  Format format;
  std::vector<typename Format::Value> values;
  std::string bytes;
  for (const std::string& document : read_documents(job)) {
    format.read(document, values.emplace_back());
    bytes.clear();
    format.write(values.back(), bytes);
    if (bytes != document) throw std::runtime_error("it wrote other bytes for line " + std::to_string(values.size()));
  }
  Tally tally;
  const Stopwatch stopwatch;
  for (std::size_t next = 0; tally.records < job.records; next = next + 1 == values.size() ? 0 : next + 1) {
    bytes.clear();
    format.write(values[next], bytes);
    add_document(tally, bytes);
  }
  stopwatch.stop(tally);
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  using namespace weir::bench;
  return run_program(argc, argv, WEIR_VERSION,
                     {{"json_read", read_values<Json>},
                      {"json_write", write_values<Json>},
                      {"avro_read", read_values<Avro>},
                      {"avro_write", write_values<Avro>},
                      {"expect_json_read", prepare<Json, true>},
                      {"expect_json_write", prepare<Json, false>},
                      {"expect_avro_read", prepare<Avro, true>},
                      {"expect_avro_write", prepare<Avro, false>}});
}
