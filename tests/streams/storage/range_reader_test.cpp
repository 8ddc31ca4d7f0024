#include "streams/src/storage/range_reader.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>

#include <weir/streams/detail/store/cursor.hpp>

#include "streams/src/storage/database_engine.hpp"
#include "tests/streams/support/state_rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::range_reader_test {
namespace {

namespace ws = streams;
using detail::Cursor;
using ws::Order;
/// Null deletes.
using Changes = std::map<std::string, std::optional<std::string>>;

/// Of the store "s" of task 0_0.
const std::string store_prefix = std::string(11, '\0') + "\1s";
const std::string data_prefix = store_prefix + '\1';

struct Work {
  int seeks = 0;
  std::uint64_t deletes = 0;
};

class CountingCursor final : public ws::Database::Cursor {
 public:
  CountingCursor(std::unique_ptr<ws::Database::Cursor> real, Work& work) : real_(std::move(real)), work_(work) {}

  void set_range(std::string_view from, std::string_view end) override { real_->set_range(from, end); }
  void seek(std::string_view target) override { real_->seek(target), moved(1); }
  void seek_last() override { real_->seek_last(), moved(1); }
  void next() override { real_->next(), moved(0); }
  void previous() override { real_->previous(), moved(0); }

 private:
  void moved(int seeks) {
    is_valid_ = real_->is_valid();
    key_ = real_->key();
    value_ = real_->value();
    deletes_passed_ = real_->deletes_passed();
    work_.seeks += seeks;
    work_.deletes += deletes_passed_;
  }

  std::unique_ptr<ws::Database::Cursor> real_;
  Work& work_;
};

/// RocksDB, and what its cursors have had to do.
class CountingDatabase final : public ws::Database {
 public:
  explicit CountingDatabase(const TemporaryDirectory& directory)
      : CountingDatabase(open({.path = directory.path() / "db", .memory = 8 << 20}).value()) {}

  bool get(std::string_view key, std::string& value) override { return real_->get(key, value); }
  std::unique_ptr<Database::Cursor> open_cursor(std::string from, std::optional<std::string> end) override {
    return std::make_unique<CountingCursor>(real_->open_cursor(std::move(from), std::move(end)), work);
  }
  void write(const Fill& fill) override { real_->write(fill); }
  void ingest(const Fill& fill) override { real_->ingest(fill); }
  void erase(const std::string& from, const std::string& end) override { real_->erase(from, end); }
  void sync() override { real_->sync(); }
  std::int64_t memory_used() const override { return real_->memory_used(); }

  void save(const Changes& changes, bool as_file = true) {
    const auto fill = [&](Batch& batch) {
      for (const auto& [key, value] : changes) {
        value ? batch.put(data_prefix + key, std::string(8, '\0') + *value) : batch.erase(data_prefix + key);
      }
    };
    as_file ? ingest(fill) : write(fill);
  }

  auto open_reader() { return ws::open_range_reader(*this, data_prefix, store_prefix + '\2'); }

  Work work;

 private:
  explicit CountingDatabase(std::shared_ptr<Database> real)
      : Database(real->settings(), "CURRENT"), real_(std::move(real)) {}

  std::shared_ptr<Database> real_;
};

Changes numbers(int first, int count, const std::optional<std::string>& value) {
  Changes changes;
  for (int number = first; number < first + count; ++number) changes[key_of(number)] = value;
  return changes;
}

int count_of(Cursor cursor, const detail::ByteReader& reader) {
  int count = 0;
  while (cursor.next(reader)) ++count;
  return count;
}

TEST_CASE("Two scans of the database in turn each seek once", "[state]") {
  const Order other_order = GENERATE(Order::ascending, Order::descending);
  const TemporaryDirectory directory;
  CountingDatabase database(directory);
  database.save(numbers(0, 1000, "v"));
  const auto reader = database.open_reader();
  Cursor one = Cursor::of_range(key_of(0), key_of(499), Order::ascending);
  Cursor other = Cursor::of_range(key_of(500), key_of(999), other_order);
  int steps = 0;
  while (one.next(*reader) && other.next(*reader)) ++steps;
  CHECK(steps == 500);
  CHECK(database.work.seeks == 2);
}

TEST_CASE("A scan of the database passes no deletes outside its range, and those inside only once", "[state]") {
  const Order order = GENERATE(Order::ascending, Order::descending);
  const TemporaryDirectory directory;
  CountingDatabase database(directory);
  database.save(numbers(0, 3000, "v"));
  Changes deletes = numbers(0, 3000, std::nullopt);
  for (const int kept : {1000, 2000}) deletes.erase(key_of(kept));
  database.save(deletes);
  const auto reader = database.open_reader();

  CHECK(count_of(Cursor::of_range(key_of(1000), key_of(1000), order), *reader) == 1);
  CHECK(count_of(Cursor::of_prefix(key_of(1500) + "none", order), *reader) == 0);
  CHECK(database.work.deletes == 0);

  for (int scan = 0; scan < 20; ++scan) CHECK(count_of(Cursor::of_prefix("", order), *reader) == 2);
  CHECK(database.work.deletes >= deletes.size());
  CHECK(database.work.deletes < 2 * deletes.size());
}

TEST_CASE("Scans by key and time find all that is in the database's files, whatever their filters", "[state]") {
  const unsigned seed = GENERATE(1U, 2U);
  std::mt19937 random(seed);
  const detail::StoreLayout layout{detail::StoreKind::window, 120'000};
  const auto any_key = [&] { return std::string(random() % 2, '\0') + std::to_string(random() % 600); };
  const auto any_time = [&] { return static_cast<Timestamp>(random() % 180'000); };
  const TemporaryDirectory directory;
  CountingDatabase database(directory);
  Contents model;
  std::string buffer;
  for (int round = 0; round < 8; ++round) {
    Changes changes;
    for (int i = 0; i < 2500; ++i) changes[std::string(layout.join({any_key(), any_time(), 0}, buffer))] = any_key();
    auto doomed = model.lower_bound(std::string(layout.join({any_key(), any_time(), 0}, buffer)));
    for (int i = 0; i < 300 && doomed != model.end(); ++i) changes[doomed++->first].reset();
    database.save(changes, round % 4 != 3);
    for (const auto& [key, value] : changes) value ? void(model[key] = *value) : void(model.erase(key));
    // The files of other stores are passed by.
    for (const char name : {'r', 't'}) {
      const std::string key = store_prefix.substr(0, store_prefix.size() - 1) + name + '\1';
      database.ingest([&](ws::Database::Batch& batch) { batch.put(key, "of another store"); });
    }
    if (round == 5) {
      const std::string first_live = detail::StoreLayout::segment_key(1);
      database.erase(data_prefix, data_prefix + first_live);
      model.erase(model.begin(), model.lower_bound(first_live));
    }

    const auto reader = database.open_reader();
    for (int lookup = 0; lookup < 300; ++lookup) {
      const std::string key = any_key();
      const Timestamp time = any_time();
      std::string from = detail::StoreLayout::bound(layout.segment_of(time), key, time);
      std::string end =
          detail::StoreLayout::bound(layout.segment_of(time), lookup % 10 == 0 ? any_key() : key, 180'000);
      const bool ascends = random() % 3 != 0;
      for (int step = 0; step < 50; ++step) {
        const auto found = ascends ? reader->first_in({from, end}) : reader->last_in({from, end});
        const auto low = model.lower_bound(from);
        const auto high = model.lower_bound(std::max(from, end));
        if ((low != high) != found.has_value()) FAIL("seed " << seed << ", round " << round << ", lookup " << lookup);
        if (!found) break;
        const auto& [wanted, value] = ascends ? *low : *std::prev(high);
        if (found->key != wanted || found->value != value)
          FAIL("seed " << seed << ": a wrong entry in round " << round);
        ascends ? from = wanted + '\0' : end = wanted;
      }
    }
  }
  CHECK(database.work.deletes > 0);
}

TEST_CASE("The entries of one key in a segment share the prefix that the filters have", "[state]") {
  const std::string key = GENERATE(std::string(), std::string("k"), std::string("\0\0k\0", 4));
  const std::string first = data_prefix + detail::StoreLayout::bound(0, key, 0);
  const std::string prefix = first.substr(0, first.size() - sizeof(Timestamp));
  CHECK(ws::timed_key_prefix(first) == prefix);
  CHECK(ws::timed_key_prefix(prefix) == prefix);
  for (std::size_t size = 0; size < prefix.size(); ++size) CHECK(ws::timed_key_prefix(prefix.substr(0, size)).empty());
}

}  // namespace
}  // namespace weir::test::range_reader_test
