#include "streams/src/operators/windows/due_index.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <string_view>

#include "tests/support/catch.hpp"

namespace weir::detail {
namespace {

class CountedBlocks final : public ByteStore {
 public:
  std::optional<StoredEntry> get(std::string_view key) const override { return entry_at(blocks.find(key)); }
  std::optional<StoredEntry> first_in(const KeyRange& range) const override {
    return entry_at(blocks.lower_bound(range.from));
  }
  std::optional<StoredEntry> last_in(const KeyRange& /*range*/) const override {
    throw Exception({ErrorCode::illegal_state, "an index reads only forwards"});
  }
  void put(std::string_view key, NullableBytes value, Timestamp /*timestamp*/) override {
    ++writes;
    if (value) {
      blocks[std::string(key)] = *value;
    } else {
      blocks.erase(std::string(key));
    }
  }

  using Blocks = std::map<std::string, std::string, std::less<>>;
  Blocks blocks;
  std::size_t writes = 0;

 private:
  std::optional<StoredEntry> entry_at(Blocks::const_iterator place) const {
    return place == blocks.end() ? std::nullopt : std::optional(StoredEntry{place->first, place->second});
  }
};

TEST_CASE("an index gives each entry once and in order, from a fixed amount of memory") {
  const std::size_t padding = GENERATE(0, 300, 200'000);
  const int steps = padding > 1000 ? 300 : 15'000;
  CountedBlocks store;
  DueIndex index(store);
  std::set<DueIndex::Entry> model;
  std::mt19937 random(7);
  int faults = 0;
  const auto pop = [&] {
    faults += index.empty() || index.front() < *model.begin() || *model.begin() < index.front() ? 1 : 0;
    if (!index.empty()) index.pop();
    model.erase(model.begin());
  };
  for (int step = 0; step < steps; ++step) {
    // So few that many are listed twice.
    const DueIndex::Entry entry{static_cast<Timestamp>(random() % 10) - 1, static_cast<std::int64_t>(random() % 2),
                                std::to_string(random() % 1000) + std::string(padding, '\xff')};
    model.insert(entry);
    index.insert(entry);
    if (random() % 5 == 0) pop();
    faults += index.bytes_in_memory() > DueIndex::most_bytes_in_memory + padding ? 1 : 0;
  }
  CHECK(!store.blocks.empty());
  while (!model.empty()) pop();
  CHECK(faults == 0);
  CHECK(index.empty());
  CHECK(index.bytes_in_memory() == 0);
  CHECK(store.blocks.empty());
}

TEST_CASE("an index writes nothing while it is small, and far less than once for each entry when it is large") {
  CountedBlocks store;
  DueIndex index(store);
  std::mt19937 random(7);
  for (int count = 1; count <= 40'000; ++count) {
    index.insert({0, 0, std::to_string(random())});
    if (count == 1000) CHECK(store.writes == 0);
  }
  while (!index.empty()) index.pop();
  CHECK(store.writes < 8'000);
}

}  // namespace
}  // namespace weir::detail
