#include "tools/benchmarks/purchase.hpp"

#include <array>
#include <random>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace weir::bench {

/// Too many for the processor to learn their branches.
constexpr std::size_t sample_count = 4096;

std::vector<Purchase> sample_purchases() {
  constexpr std::array products{"keyboard", "monitor-27", "usb-cable", "laptop-stand", "webcam", "headset"};
  constexpr std::array countries{"DE", "US", "JP", "BR", "IN"};
  constexpr std::array notes{"leave it at the front door", "call before you deliver it", "no invoice in the box",
                             "second floor, on the left side"};
  std::mt19937_64 random(1);
  std::vector<Purchase> purchases;
  purchases.reserve(sample_count);
  while (purchases.size() < sample_count) {
    purchases.push_back({.id = fmt::format("{:016x}", random()),
                         .time = static_cast<std::int64_t>(1'700'000'000'000 + random() % 1'000'000'000),
                         .customer = static_cast<std::int64_t>(random() % 10'000'000),
                         .product = products[random() % products.size()],
                         .country = countries[random() % countries.size()],
                         .quantity = static_cast<std::int32_t>(1 + random() % 20),
                         .price = static_cast<double>(100 + random() % 100'000) / 100,
                         .discount = static_cast<double>(random() % 40) / 100,
                         .gift = random() % 4 == 0,
                         .note = notes[random() % notes.size()]});
  }
  return purchases;
}

std::string reference_text(const Purchase& purchase) {
  const nlohmann::ordered_json json{
      {"id", purchase.id},           {"time", purchase.time},         {"customer", purchase.customer},
      {"product", purchase.product}, {"country", purchase.country},   {"quantity", purchase.quantity},
      {"price", purchase.price},     {"discount", purchase.discount}, {"gift", purchase.gift},
      {"note", purchase.note}};
  return json.dump();
}

std::string reference_text(const Totals& totals) {
  return nlohmann::ordered_json{{"purchases", totals.purchases}, {"items", totals.items}, {"cents", totals.cents}}
      .dump();
}

}  // namespace weir::bench
