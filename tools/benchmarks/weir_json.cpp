// Weir's JSON serde, without Kafka. java/JsonPeer.java does the same with Jackson.

#include <bit>
#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "tools/benchmarks/measurement.hpp"
#include "tools/benchmarks/purchase_serdes.hpp"

namespace weir::bench {
namespace {

using PurchaseSerde = streams::Serde<Purchase>;

/// Uses every member.
void add_purchase(Tally& tally, const Purchase& purchase) {
  const auto of_text = [](const std::string& text) { return text.size() + static_cast<std::uint8_t>(text.back()); };
  tally.checksum += of_text(purchase.id) + of_text(purchase.product) + of_text(purchase.country) +
                    of_text(purchase.note) + (purchase.gift ? 1 : 0) +
                    static_cast<std::uint64_t>(purchase.time + purchase.customer + purchase.quantity) +
                    std::bit_cast<std::uint64_t>(purchase.price) + std::bit_cast<std::uint64_t>(purchase.discount);
  ++tally.records;
}

void add_text(Tally& tally, std::string_view text) {
  tally.checksum += text.size() + static_cast<std::uint8_t>(text[text.size() / 2]);
  ++tally.records;
}

/// Writes a document to each line of the payloads, and prints the tally that a run must have.
void prepare(const Job& job, bool is_for_reading) {
  const std::vector<Purchase> purchases = sample_purchases();
  std::vector<std::string> texts;
  std::ofstream file(job.payloads);
  for (const Purchase& purchase : purchases) file << texts.emplace_back(reference_text(purchase)) << '\n';
  if (!file.flush()) throw std::runtime_error("cannot write " + job.payloads);
  Tally tally;
  for (std::size_t i = 0; i < job.records; ++i) {
    is_for_reading ? add_purchase(tally, purchases[i % texts.size()]) : add_text(tally, texts[i % texts.size()]);
  }
  Stopwatch().stop(tally);
}

std::vector<std::string> read_lines(const Job& job) {
  std::ifstream file(job.payloads);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  if (lines.empty()) throw std::runtime_error("cannot read " + job.payloads);
  return lines;
}

void read_purchases(const Job& job) {
  const std::vector<std::string> texts = read_lines(job);
  Purchase purchase;
  Tally tally;
  const Stopwatch stopwatch;
  for (std::size_t next = 0; tally.records < job.records; next = next + 1 == texts.size() ? 0 : next + 1) {
    PurchaseSerde::deserialize(texts[next], purchase).value();
    add_purchase(tally, purchase);
  }
  stopwatch.stop(tally);
}

void write_purchases(const Job& job) {
  std::vector<Purchase> purchases;
  std::string text;
  for (const std::string& line : read_lines(job)) {
    PurchaseSerde::deserialize(line, purchases.emplace_back()).value();
    text.clear();
    PurchaseSerde::serialize(purchases.back(), text);
    if (text != line) throw std::runtime_error("it wrote " + text + " instead of " + line);
  }
  Tally tally;
  const Stopwatch stopwatch;
  for (std::size_t next = 0; tally.records < job.records; next = next + 1 == purchases.size() ? 0 : next + 1) {
    text.clear();
    PurchaseSerde::serialize(purchases[next], text);
    add_text(tally, text);
  }
  stopwatch.stop(tally);
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  using namespace weir::bench;
  return run_program(argc, argv, WEIR_VERSION,
                     {{"json_read", read_purchases},
                      {"json_write", write_purchases},
                      {"expect_json_read", [](const Job& job) { prepare(job, true); }},
                      {"expect_json_write", [](const Job& job) { prepare(job, false); }}});
}
