#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The events of Nexmark's online auction, and the constants of its queries. NexmarkData.java states the same.

namespace weir::bench::nexmark {

struct Person {
  std::int64_t id = 0;
  std::string name{};
  std::string email{};
  std::string card{};
  std::string city{};
  std::string state{};
  std::int64_t time = 0;
  std::string extra{};
};

struct Auction {
  std::int64_t id = 0;
  std::string item{};
  std::string description{};
  std::int64_t initial = 0;
  std::int64_t reserve = 0;
  std::int64_t time = 0;
  std::int64_t expires = 0;
  std::int64_t seller = 0;
  std::int64_t category = 0;
  std::string extra{};
};

struct Bid {
  std::int64_t auction = 0;
  std::int64_t bidder = 0;
  std::int64_t price = 0;
  std::int64_t time = 0;
  std::string extra{};
};

/// Has exactly one of the three.
struct Event {
  std::optional<Person> person{};
  std::optional<Auction> auction{};
  std::optional<Bid> bid{};
};

/// Of the windows of q5, q7 and q8, and the gap that ends a session of q11.
inline constexpr std::chrono::milliseconds window_length{10'000};
/// From one window of q5 to the next.
inline constexpr std::chrono::milliseconds window_advance{2'000};
inline constexpr std::chrono::milliseconds window_grace{4'000};

inline constexpr std::int64_t watched_every = 123;
inline constexpr std::int64_t local_category = 10;

inline std::int64_t in_euros(std::int64_t dollars) { return dollars * 908 / 1'000; }
inline bool is_local(std::string_view state) { return state == "OR" || state == "ID" || state == "CA"; }

}  // namespace weir::bench::nexmark
