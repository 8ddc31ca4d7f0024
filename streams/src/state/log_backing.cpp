#include "streams/src/state/log_backing.hpp"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "streams/src/base/failure.hpp"
#include "streams/src/storage/engine.hpp"
#include "streams/src/storage/log/log_table.hpp"

namespace weir::streams {
namespace {

using detail::KeyRange;
using detail::StoredEntry;

constexpr std::size_t bytes_worth_a_save = 1 << 20;
constexpr std::size_t most_bytes_queued = 16 << 20;
/// Cleaning goes over four bytes for each that is written, which keeps a log below three times its live bytes.
constexpr std::size_t cleaning_pace = 4;
constexpr std::size_t least_cleaning = 256 << 10;
constexpr std::size_t bytes_ordered_at_once = 256 << 10;
constexpr std::int64_t least_order_credit = 4'096;
/// So the log stays within the 32 GiB that its index can address.
constexpr std::uint64_t most_live_bytes = std::uint64_t{8} << 30;

class LogBacking final : public Backing {
 public:
  explicit LogBacking(LogBackingParts parts) : parts_(std::move(parts)), share_(parts_.budget) { make_table(); }

  std::string_view engine_name() const override { return "a log"; }

  std::optional<std::string> load() override {
    std::optional<std::string> checkpoint;
    try {
      checkpoint = table_->load(share_.room());
    } catch (...) {
      if (!is_state_damage(current_error())) throw;
      // The log has said so, and takes its files with it.
      make_table();
      table_->clear();
    }
    account();
    return checkpoint;
  }

  const detail::ByteReader& reader(Reader who) const override {
    return who == Reader::owner ? own_view_ : shared_view_;
  }
  void end_reading(Reader who) const override {
    if (is_ordered_) order_->end_reading(who);
  }
  bool is_ordered() const override { return is_ordered_; }

  void order_some() override {
    if (is_ordered_) return;
    if (!order_) {
      auto order = parts_.open_order();
      order->load();
      order_ = std::move(order);
      has_order_ = true;
    }
    // It may have keys of an earlier process, or those that a failure has left.
    if (!keeps_order_) order_->clear();
    keeps_order_ = was_scanned_ = true;
    Bookmark bookmark = ordered_up_to_;
    const bool is_done = copy_some(bookmark, bytes_ordered_at_once, [this](std::span<const Write> entries) {
      std::vector<Write> keys;
      keys.reserve(entries.size());
      for (const Write& entry : entries) keys.push_back({entry.key, ""});
      order_->apply(keys);
    });
    ordered_up_to_ = bookmark;
    order_->settle(scratch_checkpoint);
    is_ordered_ = is_done;
  }

  void prefetch(std::span<const std::string_view> keys) const override { table_->prefetch(keys); }

  // To the end as it is by then, since cleaning moves entries there.
  bool copy_some(Bookmark& bookmark, std::size_t bytes, const Sink& sink) const override {
    const Log& log = table_->log();
    const Address limit = std::max(bookmark.address, log.begin()) + bytes;
    for (Log::Stretch stretch; bookmark.address < std::min(limit, log.end());) {
      sink(table_->read_live(bookmark.address, stretch));
    }
    return bookmark.address >= log.end();
  }

  void apply(std::span<const Write> writes) override {
    const Address before = table_->log().end();
    std::vector<Write> new_or_gone;
    table_->apply(writes, keeps_order_ ? &new_or_gone : nullptr);
    if (keeps_order_) order_->apply(new_or_gone);
    order_credit_ -= std::ssize(new_or_gone);
    written_since_tidy_ += table_->log().end() - before;
  }

  void expire(std::string_view first_live_key) override {
    table_->expire(first_live_key);
    if (keeps_order_) order_->expire(first_live_key);
    free_memory(0);
  }

  void clear() override {
    table_->clear();
    if (order_) order_->clear();
    ordered_up_to_ = {};
    account();
  }

  void tidy() override {
    table_->clean(std::max(cleaning_pace * std::exchange(written_since_tidy_, 0), least_cleaning));
    if (keeps_order_) tidy_order();
    free_memory(0);
    if (share_.must_give_up_index())
      outgrown_ = "its index, of 12 bytes a key, does not fit statestore.memory.max.bytes";
    if (table_->live_bytes() > most_live_bytes) outgrown_ = "it has more than 8 GiB";
    if (!outgrown_.empty()) account();
  }

  bool needs_save(std::size_t coming) const override {
    const Log& log = table_->log();
    const std::size_t unsealed = log.unsealed_bytes();
    return unsealed >= bytes_worth_a_save || log.could_delete_files() || (unsealed > 0 && share_.excess(coming) > 0);
  }
  bool saves_beside_readers() const override { return false; }
  void save(std::string_view checkpoint) override { table_->save(checkpoint); }

  void free_memory(std::size_t coming) override {
    table_->log().free_memory(0);
    account();
    table_->log().free_memory(share_.excess(coming + share_.margin()));
    account();
  }
  std::string_view outgrown() const override { return outgrown_; }

  void keep_up() override {
    LogFiles& files = table_->log().files();
    const std::size_t behind = files.queued() - files.saved();
    if (files.has_failed() || behind > most_bytes_queued || (behind > 0 && share_.excess(0) > 0)) files.finish();
  }
  void finish_saving() override { table_->log().files().finish(); }
  void stop_saving() override { table_->log().files().stop(); }
  void sync() override {
    finish_saving();
    table_->log().files().sync();
  }

  std::optional<Error> damage() const override {
    auto error = table_->log().files().damage();
    return error || !has_order_ ? error : order_->damage();
  }

 private:
  class View final : public detail::ByteReader {
   public:
    View(const LogBacking& backing, Reader who) : backing_(backing), who_(who) {}

    std::optional<StoredEntry> get(std::string_view key) const override { return backing_.table_->get(key, buffer_); }
    std::optional<StoredEntry> first_in(const KeyRange& range) const override {
      return with_value(keys().first_in(range));
    }
    std::optional<StoredEntry> last_in(const KeyRange& range) const override {
      return with_value(keys().last_in(range));
    }

   private:
    const detail::ByteReader& keys() const {
      backing_.was_scanned_.store(true, std::memory_order_relaxed);
      return backing_.order_->reader(who_);
    }

    std::optional<StoredEntry> with_value(const std::optional<StoredEntry>& ordered) const {
      if (!ordered) return std::nullopt;
      const auto entry = get(ordered->key);
      if (!entry) backing_.table_->log().files().condemn("it has lost a key");
      return entry;
    }

    const LogBacking& backing_;
    Reader who_;
    mutable std::string buffer_;
  };

  void make_table() { table_.emplace(parts_.folder, parts_.space, parts_.has_shelves); }

  // An order that nobody uses goes once keeping it has cost as much as building it did.
  void tidy_order() {
    if (was_scanned_.exchange(false)) order_credit_ = static_cast<std::int64_t>(table_->size()) + least_order_credit;
    if (order_credit_ >= 0) return order_->settle(scratch_checkpoint);
    is_ordered_ = keeps_order_ = false;
    ordered_up_to_ = {};
    order_->clear();
  }

  void account() {
    share_.hold_entries(table_->log().memory());
    share_.hold_index(table_->index_bytes(), outgrown_.empty());
  }

  LogBackingParts parts_;
  MemoryBudget::Share share_;
  /// Always set.
  std::optional<LogTable> table_;
  std::size_t written_since_tidy_ = 0;
  std::string_view outgrown_;

  /// The keys without their values. Null until the first scan.
  std::unique_ptr<Backing> order_;
  std::atomic<bool> has_order_ = false;
  /// Whether writes go to it too.
  bool keeps_order_ = false;
  /// How many more keys may come or go without a scan, before it is dropped.
  std::int64_t order_credit_ = 0;
  mutable std::atomic<bool> was_scanned_ = false;
  Bookmark ordered_up_to_;
  std::atomic<bool> is_ordered_ = false;

  View own_view_{*this, Reader::owner};
  View shared_view_{*this, Reader::others};
};

}  // namespace

std::unique_ptr<Backing> make_log_backing(LogBackingParts parts) {
  return std::make_unique<LogBacking>(std::move(parts));
}

}  // namespace weir::streams
