#include "streams/src/storage/log/hash_index.hpp"

#include <algorithm>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/escaping.h>

#include "streams/src/storage/log/log_notes.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::hash_index_test {
namespace {

using streams::HashIndex;
using streams::Place;

TEST_CASE("An index finds exactly its places, however hashes collide and crowd its ends", "[state][log]") {
  const unsigned seed = GENERATE(1U, 2U, 3U);
  std::mt19937_64 random(seed);
  std::vector<std::uint64_t> hashes{0, 0xffff'fffe, 0xffff'fffd, 0xffff'fffc, ~std::uint64_t{0}};
  while (hashes.size() < (seed == 1 ? 8U : 300U)) hashes.push_back(random() >> (seed == 2 ? 32 : 0));
  HashIndex index;
  std::set<std::pair<std::uint64_t, Place>> model;
  for (Place step = 0; step < 6000; ++step) {
    const std::uint64_t hash = hashes[random() % hashes.size()];
    const auto known = model.lower_bound({hash, 0});
    const bool has_one = known != model.end() && known->first == hash;
    const auto action = random() % 10;
    if (action < (step / 1500 % 2 == 0 ? 7U : 1U) || !has_one) {
      index.insert(hash, ~step);
      model.emplace(hash, ~step);
    } else if (action == 9) {
      REQUIRE(index.move(hash, known->second, ~step));
      model.erase(known);
      model.emplace(hash, ~step);
    } else {
      REQUIRE(index.erase(hash, known->second));
      REQUIRE(!index.erase(hash, known->second));
      model.erase(known);
    }
    if (step % 500 != 0) continue;
    HashIndex copy;
    for (std::size_t shard = 0; shard < HashIndex::shard_count; ++shard)
      REQUIRE(copy.assign(shard, index.slots_of(shard)));
    REQUIRE(copy.size() == model.size());
    REQUIRE(std::ranges::all_of(model, [&](const auto& each) {
      return index.contains(each.first, each.second) && copy.contains(each.first, each.second);
    }));
  }
}

TEST_CASE("A large index takes at most 12 bytes a key, and gives them back", "[state][log]") {
  constexpr Place count = 300'000;
  HashIndex index;
  std::mt19937_64 random(1);
  std::size_t most = 0;
  for (Place place = 1; place <= count; ++place) {
    index.insert(random(), place);
    if (place > count / 2 && place % 1000 == 0) most = std::max(most, 10 * index.bytes() / place);
  }
  CHECK(most <= 120);
  random.seed(1);
  for (Place place = 1; place <= count; ++place) index.erase(random(), place);
  CHECK(index.size() == 0);
  CHECK(index.bytes() < 4'000);
}

// The fixtures of the state directory are too small to have one.
TEST_CASE("A copy of an index keeps its bytes, and fills only the shelves that it was made from", "[state][log]") {
  constexpr std::uint64_t hash = 0x3000'0000'0a0b'0c0d;
  streams::Shelves shelves;
  shelves[5].born = 64;
  shelves[5].index.insert(hash, 9);
  const std::string copy = encode_index_copy(shelves, 3);
  CHECK(absl::BytesToHexString(copy) == "0000000000000005000000000000004000000000000000010a0b0c0d00000009");
  for (const streams::Address born : {64U, 128U}) {
    shelves[5] = {.born = born};
    REQUIRE(load_index_copy(copy, shelves, 3));
    CHECK(shelves[5].index.contains(hash, 9) == (born == 64));
  }
  CHECK(!load_index_copy(copy.substr(0, 30), shelves, 3));
}

}  // namespace
}  // namespace weir::test::hash_index_test
