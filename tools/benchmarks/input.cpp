#include "tools/benchmarks/input.hpp"

#include <algorithm>
#include <random>
#include <vector>

#include "tools/benchmarks/payload.hpp"

namespace weir::bench {
namespace {

/// Event time moves as if 100,000 records came each second.
constexpr std::uint64_t records_per_millisecond = 100;

/// Draws the keys of a job. Each view is valid until the next call.
class Keys {
 public:
  Keys(const Job& job, std::uint64_t seed) : count_(job.keys), random_(seed) {
    if (!job.zipf) return;
    double sum = 0;
    for (std::uint64_t rank = 1; rank <= count_; ++rank) cumulative_.push_back(sum += 1.0 / static_cast<double>(rank));
  }

  /// Numbers give different keys, in no order.
  std::string_view of(std::uint64_t number) {
    std::uint64_t bits = (number + 1) * 0x9e37'79b9'7f4a'7c15;
    for (std::size_t i = key_size; i-- > 0; bits >>= 4) key_[i] = "0123456789abcdef"[bits & 15];
    return key_;
  }

  std::string_view next() {
    if (count_ == 0) return of(drawn_++);
    if (cumulative_.empty()) return of(random_() % count_);
    const double point = std::uniform_real_distribution(0.0, cumulative_.back())(random_);
    return of(std::ranges::lower_bound(cumulative_, point) - cumulative_.begin());
  }

 private:
  std::uint64_t count_;
  std::uint64_t drawn_ = 0;
  std::vector<double> cumulative_;
  std::mt19937_64 random_;
  std::string key_ = std::string(key_size, '0');
};

}  // namespace

std::string big_endian(std::int64_t number) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes.push_back(static_cast<char>(number >> shift));
  return bytes;
}

void make_input(const Job& job, const std::function<void(const Input&)>& visit) {
  const std::vector<Purchase> purchases = job.input == "purchases" ? sample_purchases() : std::vector<Purchase>();
  const std::vector<Order> orders = job.input == "orders" ? sample_orders() : std::vector<Order>();
  std::vector<std::string> documents;
  documents.reserve(purchases.size() + orders.size());
  for (const Purchase& purchase : purchases) documents.push_back(reference_text(purchase));
  for (const Order& order : orders) documents.push_back(reference_bytes(order));
  const bool in_pairs = job.input == "pairs";
  Keys keys(job, 1);
  Payloads payloads(job.value_size);
  Input input;
  for (std::uint64_t number = 0; number < job.records; ++number) {
    input.is_other = in_pairs && number % 2 == 1;
    if (!input.is_other) input.key = keys.next();
    input.time = before_input + 1 + static_cast<std::int64_t>(number / records_per_millisecond);
    input.purchase = purchases.empty() ? nullptr : &purchases[number % purchases.size()];
    input.order = orders.empty() ? nullptr : &orders[number % orders.size()];
    input.value = documents.empty() ? payloads.next_value() : documents[number % documents.size()];
    visit(input);
  }
}

void make_table(const Job& job, const std::function<void(std::string_view key, std::string_view value)>& visit) {
  if (job.input != "table") return;
  Keys keys(job, 2);
  Payloads payloads(job.value_size);
  for (std::uint64_t number = 0; number < job.keys; ++number) visit(keys.of(number), payloads.next_value());
}

void make_history(const Job& job, const std::function<void(std::string_view key)>& visit) {
  Keys keys(job, 3);
  for (std::uint64_t number = 0; number < job.history * job.keys; ++number) {
    visit(number < job.keys ? keys.of(number) : keys.next());
  }
}

}  // namespace weir::bench
