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
#include "streams/src/storage/checkpoint.hpp"
#include "streams/src/storage/engine.hpp"
#include "streams/src/storage/memory_budget.hpp"
#include "streams/src/storage/overlay.hpp"
#include "streams/src/storage/write_buffer.hpp"

namespace weir::streams {

/// The lowest layer of a store: what has been committed or restored. Keys are storage keys. The bytes are in memory,
/// and are saved to the engine, if there is one, when time, changelog lag or memory demands it. Saved bytes stay in
/// memory until that runs short.
///
/// It belongs to the thread that holds its task's lease, whose reads take no lock and whose failures are thrown. The
/// functions marked as such are for any thread.
class CommittedStore final : public detail::ByteReader {
 public:
  struct Parts {
    std::string name{};
    detail::StoreLayout layout{};
    std::function<Result<void>(const RecordView&)> check_restored{};
    /// Null for a store in memory.
    std::unique_ptr<Engine> engine{};
    /// Null for no limit.
    std::shared_ptr<MemoryBudget> budget{};
    client::Logger log{};
  };

  struct Entry {
    std::string key{};
    std::string value{};
    Timestamp timestamp = no_timestamp;
  };

  enum class Order { ascending, descending };

  /// A key-value store in memory.
  CommittedStore() : CommittedStore(Parts{}) {}
  /// Takes up what the engine holds, unless that is unusable.
  explicit CommittedStore(Parts parts);
  CommittedStore(const CommittedStore&) = delete;
  CommittedStore& operator=(const CommittedStore&) = delete;
  /// Saves nothing, and so is as good as a crash.
  ~CommittedStore() override;

  std::optional<detail::StoredEntry> get(std::string_view key) const override { return own_view_.get(key); }
  std::optional<detail::StoredEntry> first_in(const detail::KeyRange& range) const override {
    return own_view_.first_in(range);
  }
  std::optional<detail::StoredEntry> last_in(const detail::KeyRange& range) const override {
    return own_view_.last_in(range);
  }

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
  /// Saves what has waited too long, and frees memory if the instance is short of it. Call it about once a second.
  void maintain(client::Time now);
  /// Throws unless the store is intact and its last save, which it tries again, has succeeded.
  void check();
  /// Saves what a restart could use.
  void save();
  /// Lets go of the engine and the memory, without saving. Only the functions for any thread may follow.
  void close();

  const ChangelogIdentity& identity() const { return checkpoint_.identity; }
  const std::vector<std::int64_t>& partition_offsets() const { return checkpoint_.partition_offsets; }

  // For any thread.

  const std::string& name() const { return name_; }
  std::int64_t changelog_offset() const { return changelog_offset_; }
  detail::StoreTimes times() const;
  const std::atomic<Timestamp>& expiry_limit() const { return expiry_limit_; }
  bool is_damaged() const;

  /// Lets `reader` see one whole commit. The next commit waits for it, so it should copy a little and return. Fails
  /// with what it throws, or with `closed`.
  Result<void> read(const std::function<void(const detail::ByteReader&)>& reader) const;
  Result<std::optional<Entry>> copy(std::string_view key) const;
  /// The first `limit` entries of the range. Another page may be of a later commit.
  Result<std::vector<Entry>> copy_page(const detail::KeyRange& range, Order order, std::size_t limit) const;

 private:
  /// One thread's way into the buffer and the engine.
  class View final : public detail::ByteReader {
   public:
    explicit View(const CommittedStore& store) : store_(store), overlay_(store.buffer_) {}

    std::optional<detail::StoredEntry> get(std::string_view key) const override;
    std::optional<detail::StoredEntry> first_in(const detail::KeyRange& range) const override;
    std::optional<detail::StoredEntry> last_in(const detail::KeyRange& range) const override;

    /// An open reader misses later writes, and keeps memory and deleted files from being freed.
    void close_reader() { saved_.reset(); }
    void forget_order() { overlay_.forget(); }

   private:
    const detail::ByteReader* saved() const;
    detail::KeyRange unexpired(detail::KeyRange range) const;

    const CommittedStore& store_;
    mutable Overlay overlay_;
    mutable std::unique_ptr<detail::ByteReader> saved_;
  };

  void load();
  std::unique_lock<std::mutex> lock_out_readers();
  void apply(std::string_view key, NullableBytes value, Timestamp timestamp);
  void publish(std::int64_t changelog_offset);
  void expire();
  void settle();
  bool is_worth_saving() const;
  void write_to_engine();
  void erase_expired();
  void free_memory();
  void after_buffer_shrank();
  void account();

  std::string name_;
  detail::StoreLayout layout_;
  std::function<Result<void>(const RecordView&)> check_restored_;
  std::shared_ptr<MemoryBudget> budget_;
  client::Logger log_;

  Checkpoint checkpoint_;
  std::int64_t saved_offset_ = 0;
  client::Time save_deadline_ = client::never;
  bool has_expired_keys_ = false;
  bool save_failed_ = false;
  std::int64_t accounted_bytes_ = 0;
  std::string key_buffer_;

  std::atomic<std::int64_t> changelog_offset_ = 0;
  std::atomic<Timestamp> highest_time_ = no_timestamp;
  std::atomic<Timestamp> expiry_limit_ = layout_.is_clocked ? no_timestamp : detail::end_of_time;

  /// The owner holds it while it waits for the mutex, and readers pass it first, so that a stream of queries cannot
  /// hold up a commit.
  mutable std::mutex turnstile_;
  /// Held by other threads to use the members below, and by the owner to change them.
  mutable std::mutex mutex_;
  std::unique_ptr<Engine> engine_;
  WriteBuffer buffer_;
  /// Whether the engine has nothing that the buffer lacks, so that reads need not ask it.
  bool buffer_is_complete_ = true;
  std::string first_live_key_;
  std::function<Timestamp()> committed_limit_;
  bool closed_ = false;
  mutable View shared_view_{*this};

  View own_view_{*this};
};

}  // namespace weir::streams
