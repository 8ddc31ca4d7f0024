#include "tools/benchmarks/order.hpp"

#include <array>
#include <bit>
#include <random>
#include <string_view>

#include <fmt/core.h>

namespace weir::bench {
namespace {

struct AvroBytes {
  AvroBytes& number(std::int64_t value) {
    auto zigzag = static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63);
    for (; zigzag >= 0x80; zigzag >>= 7) bytes += static_cast<char>(zigzag | 0x80);
    bytes += static_cast<char>(zigzag);
    return *this;
  }

  AvroBytes& real(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    for (int shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(bits >> shift);
    return *this;
  }

  AvroBytes& flag(bool value) {
    bytes += value ? '\1' : '\0';
    return *this;
  }

  AvroBytes& text(std::string_view value) {
    number(std::ssize(value)).bytes += value;
    return *this;
  }

  std::string bytes{0, 0, 0, 0, order_schema_id};
};

}  // namespace

std::vector<Order> sample_orders() {
  constexpr std::array first_names{"Margaret", "Kenji", "Priyanka", "Joao", "Friederike", "Tom"};
  constexpr std::array last_names{"Hamilton", "Watanabe", "Krishnamurthy", "Silva", "Schneider"};
  constexpr std::array streets{"Pennsylvania Avenue", "Friedrichstrasse", "Avenida Paulista", "Mahatma Gandhi Road"};
  constexpr std::array cities{"San Francisco", "Yokohama", "Bengaluru", "Belo Horizonte", "Berlin"};
  std::mt19937_64 random(2);
  const auto one_of = [&](const auto& choices) { return choices[random() % choices.size()]; };
  std::vector<Order> orders;
  for (Purchase& purchase : sample_purchases()) {
    const char* first = one_of(first_names);
    const char* last = one_of(last_names);
    const char* street = one_of(streets);
    Order order{.purchase = std::move(purchase),
                .recipient = fmt::format("{} {}", first, last),
                .email = fmt::format("{}.{}@example.com", first, last),
                .street = fmt::format("{} {}", 1 + random() % 2'000, street),
                .city = one_of(cities)};
    if (random() % 2 == 0) order.coupon = fmt::format("SPRING-{:06}", random() % 1'000'000);
    order.parcels.resize(2 + random() % 4);
    for (std::int64_t& parcel : order.parcels) parcel = static_cast<std::int64_t>(random() % 1'000'000'000'000);
    orders.push_back(std::move(order));
  }
  return orders;
}

std::string reference_bytes(const Order& order) {
  const Purchase& purchase = order.purchase;
  AvroBytes out;
  out.text(purchase.id).number(purchase.time).number(purchase.customer).text(purchase.product).text(purchase.country);
  out.number(purchase.quantity).real(purchase.price).real(purchase.discount).flag(purchase.gift).text(purchase.note);
  out.text(order.recipient).text(order.email).text(order.street).text(order.city).number(order.coupon ? 1 : 0);
  if (order.coupon) out.text(*order.coupon);
  if (!order.parcels.empty()) out.number(std::ssize(order.parcels));
  for (const std::int64_t parcel : order.parcels) out.number(parcel);
  return out.number(0).bytes;
}

}  // namespace weir::bench
