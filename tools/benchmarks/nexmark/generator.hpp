#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "tools/benchmarks/nexmark/events.hpp"

namespace weir::bench::nexmark {

/// The input ends with a quiet minute, which closes all earlier windows. Each of its seconds has one person, that
/// person's auction and a bid for it, with ids from here on.
inline constexpr std::int64_t first_closing_id = 1'000'000'000'000;
inline constexpr std::uint64_t closing_events = 180;

/// When the quiet minute of an input of `count` events begins.
std::int64_t closing_time(std::uint64_t count);

/// Makes the same `count` events on every call, in the order of their times. Throws if they are too few for the
/// quiet minute.
void generate(std::uint64_t count, const std::function<void(const Event&)>& visit);

std::int64_t time_of(const Event& event);

/// These use no client's serde, so that none is its own judge.
std::string json_of(const Bid& bid);
std::string json_of(const Event& event);

}  // namespace weir::bench::nexmark
