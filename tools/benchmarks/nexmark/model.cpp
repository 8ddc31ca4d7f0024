#include "tools/benchmarks/nexmark/model.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "tools/benchmarks/nexmark/generator.hpp"

namespace weir::bench::nexmark {
namespace {

using Id = std::int64_t;
using Time = std::int64_t;

constexpr Time length = window_length.count();
constexpr Time advance = window_advance.count();

std::string bytes_of(std::int64_t number) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes.push_back(static_cast<char>(number >> shift));
  return bytes;
}

std::int64_t number_at(std::string_view bytes, std::size_t offset) {
  std::uint64_t number = 0;
  for (const char byte : bytes.substr(offset, 8)) number = number << 8 | static_cast<std::uint8_t>(byte);
  return static_cast<std::int64_t>(number);
}

/// As in a window store's changelog, where a sequence number follows.
std::string window_key(std::int64_t key, Time start) { return bytes_of(key) + bytes_of(start) + std::string(4, '\0'); }

void add_element(std::string& list, const std::string& element) { list += (list.empty() ? "" : ",") + element; }

void for_each_bid(std::uint64_t events, const std::function<void(const Bid&)>& visit) {
  generate(events, [&](const Event& event) {
    if (event.bid) visit(*event.bid);
  });
}

void currency_conversion(std::uint64_t events, const Expect& expect) {
  for_each_bid(events, [&](Bid bid) {
    bid.price = in_euros(bid.price);
    expect("", bytes_of(bid.auction), json_of(bid));
  });
}

void selection(std::uint64_t events, const Expect& expect) {
  for_each_bid(events, [&](const Bid& bid) {
    if (bid.auction % watched_every != 0) return;
    expect("", bytes_of(bid.auction), fmt::format(R"({{"auction":{},"price":{}}})", bid.auction, bid.price));
  });
}

void local_items(std::uint64_t events, const Expect& expect) {
  std::map<Id, std::string> sellers;
  std::map<Id, std::vector<Id>> auctions;
  generate(events, [&](const Event& event) {
    if (const auto& person = event.person; person && is_local(person->state)) {
      sellers[person->id] =
          fmt::format(R"("name":"{}","city":"{}","state":"{}")", person->name, person->city, person->state);
    }
    if (event.auction && event.auction->category == local_category) {
      auctions[event.auction->seller].push_back(event.auction->id);
    }
  });
  for (const auto& [id, members] : sellers) expect("sellers", bytes_of(id), "{" + members + "}");
  for (const auto& [seller, ids] : auctions) {
    std::string waiting;
    for (const Id id : ids) {
      if (sellers.contains(seller)) {
        expect("", bytes_of(id), fmt::format(R"({{{},"auction":{}}})", sellers.at(seller), id));
      } else {
        add_element(waiting, std::to_string(id));
      }
    }
    if (!waiting.empty()) expect("waiting", bytes_of(seller), "[" + waiting + "]");
  }
}

void hot_items(std::uint64_t events, const Expect& expect) {
  std::map<Time, std::map<Id, std::int64_t>> windows;
  for_each_bid(events, [&](const Bid& bid) {
    for (Time start = bid.time / advance * advance; start + length > bid.time; start -= advance) {
      ++windows[start][bid.auction];
    }
  });
  for (const auto& [start, counts] : windows) {
    std::int64_t most = 0;
    for (const auto& [auction, count] : counts) most = std::max(most, count);
    std::string hottest;
    for (const auto& [auction, count] : counts) {
      expect("by-auction", window_key(auction, start), bytes_of(count));
      if (count != most) continue;
      add_element(hottest, std::to_string(auction));
      expect("", bytes_of(start), fmt::format(R"({{"auction":{},"bids":{}}})", auction, count));
    }
    expect("by-window", window_key(start, start + length - advance),
           fmt::format(R"({{"bids":{},"auctions":[{}]}})", most, hottest));
  }
}

struct Offered {
  Id auction;
  Id bidder;
  std::int64_t price;

  friend auto operator<=>(const Offered&, const Offered&) = default;
};

/// The JSON of each offer that has the highest price.
std::vector<std::string> highest_of(std::vector<Offered> offers) {
  const std::int64_t highest = std::ranges::max(offers, {}, &Offered::price).price;
  std::erase_if(offers, [&](const Offered& offer) { return offer.price != highest; });
  std::ranges::sort(offers);
  std::vector<std::string> texts;
  texts.reserve(offers.size());
  for (const auto& [auction, bidder, price] : offers) {
    texts.push_back(fmt::format(R"({{"auction":{},"bidder":{},"price":{}}})", auction, bidder, price));
  }
  return texts;
}

std::string array_of(const std::vector<std::string>& elements) {
  std::string list;
  for (const std::string& element : elements) add_element(list, element);
  return "[" + list + "]";
}

void highest_bid(std::uint64_t events, const Expect& expect) {
  std::map<Time, std::vector<Offered>> windows;
  for_each_bid(events, [&](const Bid& bid) {
    windows[bid.time / length * length].push_back({bid.auction, bid.bidder, bid.price});
  });
  for (const auto& [start, offers] : windows) {
    for (const std::string& offer : highest_of(offers)) expect("", bytes_of(start), offer);
    expect("by-window", window_key(start, start), array_of(highest_of(offers)));
    std::map<Id, std::vector<Offered>> auctions;
    for (const Offered& offer : offers) auctions[offer.auction].push_back(offer);
    for (const auto& [auction, own] : auctions) {
      expect("by-auction", window_key(auction, start), array_of(highest_of(own)));
    }
  }
}

void new_users(std::uint64_t events, const Expect& expect) {
  std::map<std::pair<Time, Id>, std::pair<std::string, std::int64_t>> rows;
  generate(events, [&](const Event& event) {
    const Time start = time_of(event) / length * length;
    if (event.person) rows[{start, event.person->id}].first = event.person->name;
    if (event.auction) ++rows[{start, event.auction->seller}].second;
  });
  for (const auto& [key, row] : rows) {
    const auto& [start, id] = key;
    const auto& [name, auctions] = row;
    expect("by-person", window_key(id, start),
           fmt::format(R"({{"name":{},"auctions":{}}})", name.empty() ? "null" : '"' + name + '"', auctions));
    if (!name.empty() && auctions > 0) expect("", bytes_of(start), fmt::format(R"({{"id":{},"name":"{}"}})", id, name));
  }
}

void user_sessions(std::uint64_t events, const Expect& expect) {
  std::map<Id, std::multiset<Time>> bidders;
  for_each_bid(events, [&](const Bid& bid) { bidders[bid.bidder].insert(bid.time); });
  for (const auto& [bidder, times] : bidders) {
    for (auto next = times.begin(); next != times.end();) {
      const Time start = *next;
      Time end = start;
      std::int64_t bids = 0;
      for (; next != times.end() && *next - end <= length; ++bids) end = *next++;
      expect("", bytes_of(bidder), fmt::format(R"({{"bids":{},"start":{},"end":{}}})", bids, start, end));
      expect("by-bidder", bytes_of(bidder) + bytes_of(end) + bytes_of(start), bytes_of(bids));
    }
  }
}

bool is_never_open(std::uint64_t /*events*/, std::string_view /*store*/, std::string_view /*key*/) { return false; }

bool is_open_window(std::uint64_t events, std::string_view store, std::string_view key) {
  const bool is_keyed_by_window = store.empty() || store == "by-window";
  return number_at(key, is_keyed_by_window ? 0 : 8) >= closing_time(events);
}

bool is_open_session(std::uint64_t /*events*/, std::string_view /*store*/, std::string_view key) {
  return number_at(key, 0) >= first_closing_id;
}

}  // namespace

const Model& model_of(const std::string& query) {
  static const std::map<std::string, Model> models{{"q1", {{}, currency_conversion, is_never_open}},
                                                   {"q2", {{}, selection, is_never_open}},
                                                   {"q3", {{"sellers", "waiting"}, local_items, is_never_open}},
                                                   {"q5", {{"by-auction", "by-window"}, hot_items, is_open_window}},
                                                   {"q7", {{"by-auction", "by-window"}, highest_bid, is_open_window}},
                                                   {"q8", {{"by-person"}, new_users, is_open_window}},
                                                   {"q11", {{"by-bidder"}, user_sessions, is_open_session}}};
  if (!models.contains(query)) throw std::invalid_argument("there is no query " + query);
  return models.at(query);
}

}  // namespace weir::bench::nexmark
