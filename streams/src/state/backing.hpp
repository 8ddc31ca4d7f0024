#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <weir/error.hpp>
#include <weir/streams/detail/store/byte_store.hpp>

#include "streams/src/storage/write.hpp"

namespace weir::streams {

/// The checkpoint of entries that are not a whole store, and so of no use to a later process.
inline constexpr std::string_view scratch_checkpoint = "scratch";

/// A store's committed entries, in memory and on disk. It has no lock of its own. Its owner keeps other readers out for
/// each call that changes it, except where a function says otherwise. Failures are thrown.
class Backing {
 public:
  /// The others take turns.
  enum class Reader { owner, others };

  /// How far `copy_some()` has got.
  struct Bookmark {
    std::string key{};
    std::uint64_t address = 0;
  };
  using Sink = std::function<void(std::span<const Write>)>;

  Backing() = default;
  Backing(const Backing&) = delete;
  Backing& operator=(const Backing&) = delete;
  /// Begins no save, and so is as good as a crash. It may wait for a thread.
  virtual ~Backing() = default;

  /// For messages, such as "a log".
  virtual std::string_view engine_name() const = 0;

  /// Takes up what was saved, and gives its checkpoint. Call it first.
  virtual std::optional<std::string> load() = 0;

  /// It scans only once `is_ordered()`.
  virtual const detail::ByteReader& reader(Reader who) const = 0;
  /// Frees what that reader keeps between reads.
  virtual void end_reading(Reader /*who*/) const {}
  /// Thread-safe. Only `tidy()` may make it false again.
  virtual bool is_ordered() const { return true; }
  /// Works towards that for a few milliseconds. Any thread may call it, even while the owner reads.
  virtual void order_some() {}
  /// Announces the owner's reads of these keys, which are `prefetch_group` at most.
  virtual void prefetch(std::span<const std::string_view> keys) const = 0;
  /// Gives about that many bytes of entries. Returns true once all have been given that were not written meanwhile.
  virtual bool copy_some(Bookmark& bookmark, std::size_t bytes, const Sink& sink) const = 0;

  virtual void apply(std::span<const Write> writes) = 0;
  /// Drops all keys below this one, which must not be written again.
  virtual void expire(std::string_view first_live_key) = 0;
  /// Erases all for good, after `stop_saving()`. See `Engine::clear()`.
  virtual void clear() = 0;

  /// Reclaims garbage, in proportion to what was written since the last call.
  virtual void tidy() = 0;
  /// Whether it has a reason of its own, such as the memory that so many more bytes would take.
  virtual bool needs_save(std::size_t coming) const = 0;
  /// Whether others may read during `save()`.
  virtual bool saves_beside_readers() const = 0;
  /// Saves all or nothing, now or in the background.
  virtual void save(std::string_view checkpoint) = 0;
  /// Gives up saved entries if the instance is short of memory, or would be with so many more bytes.
  virtual void free_memory(std::size_t coming) = 0;
  /// Why it should move to RocksDB, or empty. It is a literal, and once set it stays so.
  virtual std::string_view outgrown() const { return {}; }

  // These may wait for a thread, so no lock may be held. Others may read meanwhile.

  /// Throws if a save has failed and fails again. Waits if the saves are far behind.
  virtual void keep_up() {}
  virtual void finish_saving() {}
  virtual void stop_saving() {}
  /// Finishes the saves, and makes them outlast a loss of power.
  virtual void sync() = 0;

  /// Set for good once any thread has found the bytes damaged.
  virtual std::optional<Error> damage() const = 0;

  /// What follows any change, for one that nobody else reads.
  void settle(std::string_view checkpoint) {
    tidy();
    if (needs_save(0)) save(checkpoint);
    free_memory(0);
  }
};

}  // namespace weir::streams
