#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/streams/detail/store/byte_store.hpp>
#include <weir/streams/detail/store/store_layout.hpp>

#include "client/src/logger.hpp"
#include "client/src/time.hpp"
#include "streams/src/state/backing.hpp"
#include "streams/src/state/store_move.hpp"
#include "streams/src/storage/checkpoint.hpp"
#include "streams/src/storage/engine.hpp"
#include "streams/src/storage/write_buffer.hpp"

namespace weir::streams {

/// The lowest layer of a store: what has been committed or restored, and up to which changelog offset. Keys are storage
/// keys. It decides when its backing is saved and expired, and moves it to another engine where that is due.
///
/// It belongs to the thread that holds its task's lease, whose reads take no lock and whose failures are thrown. The
/// functions marked as such are for any thread.
class CommittedStore final : public detail::ByteReader {
 public:
  struct Parts {
    std::string name{};
    detail::StoreLayout layout{};
    std::function<Result<void>(const RecordView&)> check_restored{};
    /// Where it belongs. Null keeps it in memory.
    std::unique_ptr<Backing> backing{};
    /// Where else it may have been left. It then moves from there. It may be null.
    std::unique_ptr<Backing> elsewhere{};
    /// Where it moves if its backing outgrows the memory.
    std::function<std::unique_ptr<Backing>()> open_overflow{};
    /// Hears that the store is there to stay.
    std::function<void()> on_overflow{};
    client::Logger log{};
    /// For messages.
    std::string task{};
    /// See `StoreSpec::keeps_headers`.
    bool keeps_headers = false;
  };

  struct Entry {
    std::string key{};
    std::string value{};
    Timestamp timestamp = no_timestamp;
  };

  enum class Order { ascending, descending };

  /// A key-value store in memory.
  CommittedStore() : CommittedStore(Parts{}) {}
  /// Takes up what was saved, unless that is unusable.
  explicit CommittedStore(Parts parts);
  CommittedStore(const CommittedStore&) = delete;
  CommittedStore& operator=(const CommittedStore&) = delete;
  /// Begins no save, and so is as good as a crash.
  ~CommittedStore() override;

  std::optional<detail::StoredEntry> get(std::string_view key) const override { return own_view_.get(key); }
  std::optional<detail::StoredEntry> first_in(const detail::KeyRange& range) const override {
    return own_view_.first_in(range);
  }
  std::optional<detail::StoredEntry> last_in(const detail::KeyRange& range) const override {
    return own_view_.last_in(range);
  }

  /// See `Backing::prefetch()`.
  void prefetch(std::span<const std::string_view> keys) const { backing_->prefetch(keys); }

  /// Takes in the writes, after which the store holds all that its changelog has before `changelog_offset`.
  void commit(const WriteBuffer& writes, std::int64_t changelog_offset);
  /// The same for a store that reads all partitions of a topic. Its changelog offset is the sum of theirs.
  void commit(const WriteBuffer& writes, std::vector<std::int64_t> partition_offsets);
  /// Takes in changelog records, up to the first that is not of this kind of store. That one is the error.
  Result<void> restore(std::span<const RecordView> records, std::int64_t next_offset);
  /// Erases everything. From now on the store follows this changelog, from this offset.
  void reset(ChangelogIdentity identity = {}, std::int64_t changelog_offset = 0);
  /// The same, but it keeps the entries, and saves them.
  void rebase(ChangelogIdentity identity, std::int64_t changelog_offset);

  // A store with a clock expires nothing until it is told how far that has got.
  void raise_expiry_limit(Timestamp limit);
  /// Has each restored batch ask for that. Unlike the other functions, it may be called while a restore is going on.
  void expire_by(std::function<Timestamp()> committed_limit);

  /// Saves if a crash would otherwise replay too much. Each commit does this.
  void limit_replay();
  /// Saves what has waited too long, frees memory if the instance is short of it, and goes on with a move. Call it
  /// several times a second.
  void maintain(client::Time now);
  /// Throws unless the store is intact and its last save, which it tries again, has succeeded. It may wait.
  void check();
  /// Saves what a restart could use, and waits for that.
  void save();
  /// Lets go of the backing, without saving. Only the functions for any thread may follow.
  void close();

  const ChangelogIdentity& identity() const { return checkpoint_.identity; }
  const std::vector<std::int64_t>& partition_offsets() const { return checkpoint_.partition_offsets; }

  // For any thread.

  const std::string& name() const { return name_; }
  std::int64_t changelog_offset() const { return changelog_offset_; }
  detail::StoreTimes times() const;
  const std::atomic<Timestamp>& expiry_limit() const { return expiry_limit_; }
  bool is_damaged() const;
  bool is_closed() const;
  bool is_usable() const { return !is_closed() && !is_damaged(); }

  /// Works on the order that scans need, for a few milliseconds. Returns whether that is all. Otherwise the first scan
  /// does it, and holds up commits meanwhile.
  bool prepare_to_scan() const;
  /// Lets `reader` see one whole commit. The next commit waits for it, so it should copy a little and return. Fails
  /// with what it throws, or with `closed`.
  Result<void> read(const std::function<void(const detail::ByteReader&)>& reader) const;
  Result<std::optional<Entry>> copy(std::string_view key) const;
  /// The first `limit` entries of the range. Another page may be of a later commit.
  Result<std::vector<Entry>> copy_page(const detail::KeyRange& range, Order order, std::size_t limit) const;

 private:
  /// Has the keys put in order before the first scan.
  class View final : public detail::ByteReader {
   public:
    View(const CommittedStore& store, Backing::Reader who) : store_(store), who_(who) {}

    std::optional<detail::StoredEntry> get(std::string_view key) const override { return reader().get(key); }
    std::optional<detail::StoredEntry> first_in(const detail::KeyRange& range) const override;
    std::optional<detail::StoredEntry> last_in(const detail::KeyRange& range) const override;

   private:
    const detail::ByteReader& reader() const { return store_.backing_->reader(who_); }
    const detail::ByteReader& ordered_reader() const;

    const CommittedStore& store_;
    Backing::Reader who_;
  };

  void load(std::unique_ptr<Backing> elsewhere);
  std::optional<Checkpoint> load_usable(Backing& backing) const;
  std::unique_lock<std::mutex> lock_out_readers() const;
  void apply(std::span<Write> writes);
  void publish(std::int64_t changelog_offset);
  void expire();
  void settle();
  void make_room(std::size_t coming);
  bool is_worth_saving() const;
  void begin_save();
  void advance_move();
  void drop_other_copy();

  std::string name_;
  std::string task_;
  detail::StoreLayout layout_;
  std::function<Result<void>(const RecordView&)> check_restored_;
  bool keeps_headers_;
  std::function<std::unique_ptr<Backing>()> open_overflow_;
  std::function<void()> on_overflow_;
  client::Logger log_;

  Checkpoint checkpoint_;
  std::int64_t saved_offset_ = 0;
  client::Time save_deadline_ = client::never;
  bool has_expired_keys_ = false;
  bool save_failed_ = false;
  std::optional<StoreMove> move_;
  /// What a move has left behind, until it is erased.
  std::unique_ptr<Backing> other_copy_;

  std::atomic<std::int64_t> changelog_offset_ = 0;
  std::atomic<Timestamp> highest_time_ = no_timestamp;
  std::atomic<Timestamp> expiry_limit_ = layout_.is_clocked ? no_timestamp : detail::end_of_time;

  /// The owner holds it while it waits for the mutex, and readers pass it first, so that a stream of queries cannot
  /// hold up a commit.
  mutable std::mutex turnstile_;
  /// Held by other threads to use the members below, and by the owner to change them.
  mutable std::mutex mutex_;
  /// Null once it is closed.
  std::unique_ptr<Backing> backing_;
  std::string first_live_key_;
  std::function<Timestamp()> committed_limit_;
  View shared_view_{*this, Backing::Reader::others};

  View own_view_{*this, Backing::Reader::owner};
};

}  // namespace weir::streams
