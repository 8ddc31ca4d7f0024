#include "tools/benchmarks/nexmark/generator.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <random>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace weir::bench::nexmark {
namespace {

constexpr std::int64_t first_time = 1'700'000'000'000;
constexpr std::uint64_t events_per_second = 2'500;

// Each round of 50 events has a person, three auctions and 46 bids.
constexpr std::uint64_t events_per_round = 50;
constexpr std::uint64_t auctions_per_round = 3;

constexpr std::int64_t first_id = 1'000;
constexpr std::int64_t active_people = 1'000;
constexpr std::int64_t open_auctions = 100;
/// An event may name a person or an auction that is this many ids away from being announced.
constexpr std::int64_t id_lead = 10;
/// The hot seller, bidder and auction change after this many ids.
constexpr std::int64_t hot_period = 100;

std::int64_t time_at(std::uint64_t number) {
  return first_time + static_cast<std::int64_t>(number * 1'000 / events_per_second);
}

class Market {
 public:
  Person next_person(std::int64_t time) {
    static constexpr std::array first_names{"Ada", "Bruno", "Chiara", "Dmitri", "Esi", "Farid", "Greta", "Hiro"};
    static constexpr std::array last_names{"Abara", "Berg", "Castillo", "Dubois", "Eriksen", "Fontaine", "Gupta"};
    static constexpr std::array cities{"Phoenix", "Los Angeles", "Boise", "Portland", "Seattle", "Cheyenne"};
    static constexpr std::array states{"AZ", "CA", "ID", "OR", "WA", "WY"};
    const std::size_t home = random_() % states.size();
    // The members of a braced list are evaluated in order, and the arguments of a call are not.
    const std::array name{first_names[random_() % first_names.size()], last_names[random_() % last_names.size()]};
    const std::array email{letters(7), letters(5)};
    const std::array card{below(10'000), below(10'000), below(10'000), below(10'000)};
    return {.id = ++last_person_,
            .name = fmt::format("{} {}", name[0], name[1]),
            .email = fmt::format("{}@{}.example", email[0], email[1]),
            .card = fmt::format("{:04} {:04} {:04} {:04}", card[0], card[1], card[2], card[3]),
            .city = cities[home],
            .state = states[home],
            .time = time,
            .extra = about(120)};
  }

  Auction next_auction(std::int64_t time) {
    const std::int64_t initial = price();
    return {.id = ++last_auction_,
            .item = about(12),
            .description = about(60),
            .initial = initial,
            .reserve = initial + price(),
            .time = time,
            .expires = time + 1 + below(2'000),
            .seller = below(4) != 0 ? hot(last_person_) : recent(last_person_, active_people),
            .category = local_category + below(5),
            .extra = about(370)};
  }

  Bid next_bid(std::int64_t time) {
    return {.auction = below(2) != 0 ? hot(last_auction_) : recent(last_auction_, open_auctions),
            .bidder = below(4) != 0 ? hot(last_person_) + 1 : recent(last_person_, active_people),
            .price = price(),
            .time = time,
            .extra = about(68)};
  }

 private:
  static std::int64_t hot(std::int64_t last) { return last / hot_period * hot_period; }

  std::int64_t below(std::int64_t limit) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(limit));
  }

  std::int64_t recent(std::int64_t last, std::int64_t count) {
    const std::int64_t oldest = std::max(first_id, last + 1 - count);
    return oldest + below(last + 1 + id_lead - oldest);
  }

  /// In cents, from a dollar to a million, with each order of magnitude as likely as the next.
  std::int64_t price() { return std::llround(100 * std::pow(10.0, static_cast<double>(below(6'000'000)) / 1e6)); }

  std::string letters(std::int64_t count) {
    std::string text(static_cast<std::size_t>(count), ' ');
    std::uint64_t bits = 0;
    for (char& letter : text) {
      if (bits < 26) bits = random_();
      letter = static_cast<char>('a' + bits % 26);
      bits /= 26;
    }
    return text;
  }

  /// Within a fifth of `count` letters. The padding brings the members of a person to about 200 bytes, those of an
  /// auction to 500 and those of a bid to 100.
  std::string about(std::int64_t count) { return letters(count - count / 5 + below(2 * (count / 5) + 1)); }

  std::mt19937_64 random_;
  std::int64_t last_person_ = first_id - 1;
  std::int64_t last_auction_ = first_id - 1;
};

/// Each second gives a result in every query but q2, so a client that has those has done all that came before.
void generate_closing(Market& market, std::int64_t start, const std::function<void(const Event&)>& visit) {
  for (std::int64_t second = 0; second < static_cast<std::int64_t>(closing_events / 3); ++second) {
    const std::int64_t time = start + 1'000 * second;
    Person person = market.next_person(time);
    Auction auction = market.next_auction(time);
    Bid bid = market.next_bid(time);
    person.id = auction.id = auction.seller = bid.auction = bid.bidder = first_closing_id + second;
    person.city = "Portland";
    person.state = "OR";
    auction.category = local_category;
    visit({.person = std::move(person)});
    visit({.auction = std::move(auction)});
    visit({.bid = std::move(bid)});
  }
}

}  // namespace

std::int64_t closing_time(std::uint64_t count) {
  if (count <= closing_events) {
    throw std::invalid_argument(fmt::format("Nexmark needs more than {} records, not {}", closing_events, count));
  }
  return time_at(count - closing_events) + 1;
}

void generate(std::uint64_t count, const std::function<void(const Event&)>& visit) {
  const std::int64_t closing = closing_time(count);
  Market market;
  for (std::uint64_t number = 0; number < count - closing_events; ++number) {
    const std::uint64_t place = number % events_per_round;
    if (place == 0) {
      visit({.person = market.next_person(time_at(number))});
    } else if (place <= auctions_per_round) {
      visit({.auction = market.next_auction(time_at(number))});
    } else {
      visit({.bid = market.next_bid(time_at(number))});
    }
  }
  generate_closing(market, closing, visit);
}

std::int64_t time_of(const Event& event) {
  if (event.person) return event.person->time;
  return event.auction ? event.auction->time : event.bid->time;
}

std::string json_of(const Bid& bid) {
  return fmt::format(R"({{"auction":{},"bidder":{},"price":{},"time":{},"extra":"{}"}})", bid.auction, bid.bidder,
                     bid.price, bid.time, bid.extra);
}

std::string json_of(const Event& event) {
  if (const auto& person = event.person) {
    return fmt::format(R"({{"person":{{"id":{},"name":"{}","email":"{}","card":"{}","city":"{}","state":"{}",)"
                       R"("time":{},"extra":"{}"}}}})",
                       person->id, person->name, person->email, person->card, person->city, person->state, person->time,
                       person->extra);
  }
  if (const auto& auction = event.auction) {
    return fmt::format(R"({{"auction":{{"id":{},"item":"{}","description":"{}","initial":{},"reserve":{},"time":{},)"
                       R"("expires":{},"seller":{},"category":{},"extra":"{}"}}}})",
                       auction->id, auction->item, auction->description, auction->initial, auction->reserve,
                       auction->time, auction->expires, auction->seller, auction->category, auction->extra);
  }
  return R"({"bid":)" + json_of(*event.bid) + "}";
}

}  // namespace weir::bench::nexmark
