#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

// The values of the JSON workloads, and what is computed from them. JsonPeer.java states the same.

namespace weir::bench {

struct Purchase {
  std::string id{};
  std::int64_t time = 0;
  std::int64_t customer = 0;
  std::string product{};
  std::string country{};
  std::int32_t quantity = 0;
  double price = 0;
  double discount = 0;
  bool gift = false;
  std::string note{};
};

inline Purchase discounted(Purchase purchase) {
  purchase.price = std::round(purchase.price * (1 - purchase.discount) * 100) / 100;
  purchase.discount = 0;
  return purchase;
}

struct Totals {
  std::int64_t purchases = 0;
  std::int64_t items = 0;
  std::int64_t cents = 0;

  void add(const Purchase& purchase) {
    ++purchases;
    items += purchase.quantity;
    cents += purchase.quantity * std::llround(purchase.price * 100);
  }
};

/// The same at each call.
std::vector<Purchase> sample_purchases();

/// By nlohmann-json, so that neither client is its own judge.
std::string reference_text(const Purchase& purchase);
std::string reference_text(const Totals& totals);

}  // namespace weir::bench
