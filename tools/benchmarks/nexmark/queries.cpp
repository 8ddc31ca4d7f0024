#include "tools/benchmarks/nexmark/queries.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include <weir/streams.hpp>
#include <weir/streams/json.hpp>

#include "tools/benchmarks/nexmark/events.hpp"

namespace weir::bench::nexmark {

WEIR_JSON_SERDE(Person, id, name, email, card, city, state, time, extra);
WEIR_JSON_SERDE(Auction, id, item, description, initial, reserve, time, expires, seller, category, extra);
WEIR_JSON_SERDE(Bid, auction, bidder, price, time, extra);
WEIR_JSON_SERDE(Event, person, auction, bid);

namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;
using Id = std::int64_t;
using ws::Ignored;
using Events = ws::Stream<Ignored, Event>;
using WindowedId = ws::Windowed<Id>;

constexpr auto is_bid = [](const Ignored&, const Event& event) { return event.bid.has_value(); };

template <class Value>
void write_results(const ws::Stream<Id, Value>& results, const Ends& ends) {
  results.peek([count = ends.on_result](Id, const Value&) { count(); }).to(ends.output);
}

// q1: each bid, with its price in euros.

void convert_currency(ws::Builder& /*builder*/, const Events& events, const Ends& ends) {
  const auto convert = [](const Ignored&, const Event& event) {
    std::pair result{event.bid->auction, *event.bid};
    result.second.price = in_euros(result.second.price);
    return result;
  };
  write_results(events.filter(is_bid).map(convert), ends);
}

// q2: the bids for a few auctions.

struct Price {
  Id auction = 0;
  std::int64_t price = 0;
};
WEIR_JSON_SERDE(Price, auction, price);

void select_bids(ws::Builder& /*builder*/, const Events& events, const Ends& ends) {
  const auto is_watched = [](const Ignored&, const Event& event) {
    return event.bid && event.bid->auction % watched_every == 0;
  };
  const auto price_of = [](const Ignored&, const Event& event) {
    return std::pair{event.bid->auction, Price{event.bid->auction, event.bid->price}};
  };
  write_results(events.filter(is_watched).map(price_of), ends);
}

// q3: the auctions of one category whose sellers live in one of three states.

struct Seller {
  std::string name{};
  std::string city{};
  std::string state{};
};
WEIR_JSON_SERDE(Seller, name, city, state);

struct SellerOrAuction {
  std::optional<Seller> seller{};
  Id auction = 0;
};
WEIR_JSON_SERDE(SellerOrAuction, seller, auction);

struct LocalItem {
  std::string name{};
  std::string city{};
  std::string state{};
  Id auction = 0;
};
WEIR_JSON_SERDE(LocalItem, name, city, state, auction);

/// An auction may come before its seller, which a join with a table would miss.
class JoinSellers final : public ws::Processor<Id, SellerOrAuction, Id, LocalItem> {
 public:
  void init() override {
    sellers_ = &context().store<Id, Seller>("sellers");
    waiting_ = &context().store<Id, std::vector<Id>>("waiting");
  }

  void process(const ws::Record<Id, SellerOrAuction>& record) override {
    const auto suggest = [&](const Seller& seller, Id auction) {
      forward({auction, LocalItem{seller.name, seller.city, seller.state, auction}, record.timestamp});
    };
    if (record.value.seller) {
      sellers_->put(record.key, *record.value.seller);
      if (const auto auctions = waiting_->get(record.key)) {
        for (const Id auction : *auctions) suggest(*record.value.seller, auction);
        waiting_->erase(record.key);
      }
    } else if (const auto known = sellers_->get(record.key)) {
      suggest(*known, record.value.auction);
    } else {
      auto auctions = waiting_->get(record.key).value_or(std::vector<Id>());
      auctions.push_back(record.value.auction);
      waiting_->put(record.key, auctions);
    }
  }

 private:
  ws::KeyValueStore<Id, Seller>* sellers_ = nullptr;
  ws::KeyValueStore<Id, std::vector<Id>>* waiting_ = nullptr;
};

void suggest_local_items(ws::Builder& builder, const Events& events, const Ends& ends) {
  builder.add_store<Id, Seller>({.name = "sellers"});
  builder.add_store<Id, std::vector<Id>>({.name = "waiting", .value_serde = ws::JsonSerde<std::vector<Id>>()});
  const auto items =
      events
          .filter([](const Ignored&, const Event& event) {
            return event.person ? is_local(event.person->state)
                                : event.auction && event.auction->category == local_category;
          })
          .map([](const Ignored&, const Event& event) {
            if (event.auction) return std::pair{event.auction->seller, SellerOrAuction{.auction = event.auction->id}};
            const Person& person = *event.person;
            return std::pair{person.id, SellerOrAuction{.seller = Seller{person.name, person.city, person.state}}};
          })
          .repartition()
          .process([] { return std::make_unique<JoinSellers>(); }, {"sellers", "waiting"});
  write_results(items, ends);
}

// q5: the auctions with the most bids in each hopping window.

struct HotItem {
  Id auction = 0;
  std::int64_t bids = 0;
};
WEIR_JSON_SERDE(HotItem, auction, bids);

struct Hottest {
  std::int64_t bids = 0;
  std::vector<Id> auctions{};
};
WEIR_JSON_SERDE(Hottest, bids, auctions);

/// Gives all counts of a window one key and one timestamp, so that they meet in a tumbling window.
class KeyByWindow final : public ws::Processor<WindowedId, std::optional<std::int64_t>, Timestamp, HotItem> {
 public:
  void process(const ws::Record<WindowedId, std::optional<std::int64_t>>& record) override {
    const ws::Window& window = record.key.window;
    forward({window.start, HotItem{record.key.key, record.value.value()}, window.end - 1});
  }
};

void find_hot_items(ws::Builder& /*builder*/, const Events& events, const Ends& ends) {
  const auto keep_hottest = [](Timestamp, const HotItem& item, Hottest& hottest) {
    if (item.bids < hottest.bids) return;
    if (item.bids > hottest.bids) hottest = {.bids = item.bids};
    hottest.auctions.insert(std::ranges::upper_bound(hottest.auctions, item.auction), item.auction);
  };
  const auto items =
      events.filter(is_bid)
          .map([](const Ignored&, const Event& event) { return std::pair{event.bid->auction, true}; })
          .group_by_key()
          .windowed_by(ws::TimeWindows{.size = window_length, .advance = window_advance, .grace = window_grace})
          .emit_on_window_close()
          .count({.name = "by-auction"})
          .to_stream()
          .process([] { return std::make_unique<KeyByWindow>(); })
          .group_by_key()
          .windowed_by(ws::TimeWindows{.size = window_advance, .grace = 0s})
          .emit_on_window_close()
          .aggregate(Hottest{}, keep_hottest, {.name = "by-window"})
          .to_stream()
          .flat_map([](const WindowedId& key, const std::optional<Hottest>& hottest) {
            std::vector<std::pair<Timestamp, HotItem>> each;
            for (const Id auction : hottest.value().auctions) each.push_back({key.key, {auction, hottest->bids}});
            return each;
          });
  write_results(items, ends);
}

// q7: the highest bids of each tumbling window, first for each auction and then over all.

struct Offer {
  Id auction = 0;
  Id bidder = 0;
  std::int64_t price = 0;

  friend auto operator<=>(const Offer&, const Offer&) = default;
};
WEIR_JSON_SERDE(Offer, auction, bidder, price);

using Offers = std::vector<Offer>;

void find_highest_bids(ws::Builder& /*builder*/, const Events& events, const Ends& ends) {
  const auto keep_highest = [](Id, const Offer& offer, Offers& highest) {
    if (!highest.empty() && offer.price < highest.front().price) return;
    if (!highest.empty() && offer.price > highest.front().price) highest.clear();
    highest.insert(std::ranges::upper_bound(highest, offer), offer);
  };
  const auto highest_by_window = [&](const ws::Stream<Id, Offer>& offers, std::chrono::milliseconds grace,
                                     const std::string& store) {
    return offers.group_by_key()
        .windowed_by(ws::TimeWindows{.size = window_length, .grace = grace})
        .emit_on_window_close()
        .aggregate(Offers{}, keep_highest, {.name = store, .value_serde = ws::JsonSerde<Offers>()})
        .to_stream()
        .flat_map([](const WindowedId& key, const std::optional<Offers>& highest) {
          std::vector<std::pair<Timestamp, Offer>> each;
          for (const Offer& offer : highest.value()) each.emplace_back(key.window.start, offer);
          return each;
        });
  };
  const auto all = events.filter(is_bid).map([](const Ignored&, const Event& event) {
    return std::pair{event.bid->auction, Offer{event.bid->auction, event.bid->bidder, event.bid->price}};
  });
  write_results(highest_by_window(highest_by_window(all, window_grace, "by-auction"), 0s, "by-window"), ends);
}

// q8: the people who opened an auction in the tumbling window in which they joined.

struct Activity {
  /// Of a person who has joined.
  std::optional<std::string> name{};
  std::int64_t auctions = 0;
};
WEIR_JSON_SERDE(Activity, name, auctions);

struct NewUser {
  Id id = 0;
  std::string name{};
};
WEIR_JSON_SERDE(NewUser, id, name);

void monitor_new_users(ws::Builder& /*builder*/, const Events& events, const Ends& ends) {
  const auto add = [](Id, const Activity& next, Activity& sum) {
    if (next.name) sum.name = next.name;
    sum.auctions += next.auctions;
  };
  const auto users = events.filter_not(is_bid)
                         .map([](const Ignored&, const Event& event) {
                           return event.person ? std::pair{event.person->id, Activity{.name = event.person->name}}
                                               : std::pair{event.auction->seller, Activity{.auctions = 1}};
                         })
                         .group_by_key()
                         .windowed_by(ws::TimeWindows{.size = window_length, .grace = window_grace})
                         .emit_on_window_close()
                         .aggregate(Activity{}, add, {.name = "by-person"})
                         .to_stream()
                         .filter([](const WindowedId&, const std::optional<Activity>& sum) {
                           return sum.value().name && sum->auctions > 0;
                         })
                         .map([](const WindowedId& key, const std::optional<Activity>& sum) {
                           return std::pair{key.window.start, NewUser{key.key, *sum->name}};
                         });
  write_results(users, ends);
}

// q11: how many bids each session of a bidder has.

struct Session {
  std::int64_t bids = 0;
  Timestamp start = 0;
  Timestamp end = 0;
};
WEIR_JSON_SERDE(Session, bids, start, end);

void count_sessions(ws::Builder& /*builder*/, const Events& events, const Ends& ends) {
  const auto sessions = events.filter(is_bid)
                            .map([](const Ignored&, const Event& event) { return std::pair{event.bid->bidder, true}; })
                            .group_by_key()
                            .windowed_by(ws::SessionWindows{.inactivity_gap = window_length, .grace = window_grace})
                            .emit_on_window_close()
                            .count({.name = "by-bidder"})
                            .to_stream()
                            .map([](const WindowedId& key, const std::optional<std::int64_t>& bids) {
                              return std::pair{key.key, Session{bids.value(), key.window.start, key.window.end}};
                            });
  write_results(sessions, ends);
}

}  // namespace

ws::Topology topology_of(const std::string& query, const Ends& ends) {
  const std::map<std::string, void (*)(ws::Builder&, const Events&, const Ends&)> queries{
      {"q1", convert_currency},  {"q2", select_bids},       {"q3", suggest_local_items}, {"q5", find_hot_items},
      {"q7", find_highest_bids}, {"q8", monitor_new_users}, {"q11", count_sessions}};
  if (!queries.contains(query)) throw std::invalid_argument("there is no query " + query);
  ws::Builder builder;
  const auto count = [on_event = ends.on_event](const Ignored&, const Event&) { on_event(); };
  queries.at(query)(builder, builder.stream<Ignored, Event>(ends.input).peek(count), ends);
  return builder.build();
}

}  // namespace weir::bench::nexmark
