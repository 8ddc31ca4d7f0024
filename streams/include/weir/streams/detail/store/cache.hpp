#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <weir/streams/detail/store/store_spec.hpp>

namespace weir::detail {

class CacheTable;

/// The start of a row. Its typed value follows.
struct RowBase {
  Timestamp timestamp = no_timestamp;
};

/// The half of a store's typed cache that needs no types. As a ByteReader it shows all writes, flushed or not.
class Cache : public ByteReader {
 public:
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache() override;

  /// Whether writes wait for a flush. Otherwise they reach the layer below at once, and the listener never hears them.
  bool is_write_back() const { return write_back_; }

  /// Turns that off. Nothing may have been written yet.
  void write_through() { write_back_ = false; }
  /// The earliest timestamp among the writes that wait, or `end_of_time`.
  Timestamp earliest_waiting() const;

  /// Writes the waiting entries to the layer below and tells the listener, in the order of their last writes.
  bool flush();
  bool needs_flush() const;
  /// The store without the writes that wait.
  const ByteStore& flushed() const { return below_; }

  std::optional<StoredEntry> get(std::string_view key) const override;
  std::optional<StoredEntry> first_in(const KeyRange& range) const override;
  std::optional<StoredEntry> last_in(const KeyRange& range) const override;

 protected:
  /// What a flush has to find out for the listener.
  enum class Listening : std::uint8_t { no, new_values, old_values };

  struct Loaded {
    RowBase* row = nullptr;
    /// False if the store has no such key. The row then holds leftovers.
    bool present = false;
  };

  /// `flat` says that values own nothing on the heap.
  Cache(const StoreBinding& binding, bool caching, std::size_t row_size, bool flat);

  /// Reads the row from below if it is not cached.
  Loaded load(std::string_view key);
  /// The same without a write that waits for a flush. The row may be `spare`.
  Loaded load_flushed(std::string_view key, RowBase& spare);
  /// For a row that is about to be overwritten, so it is not read.
  RowBase& place(std::string_view key);
  /// For a row from `load` or `place`. Returns its key, which lives as long as the row.
  std::string_view on_written(RowBase& row, bool present, std::span<const HeaderView> headers);
  /// Says that an update in place has thrown. Should somebody catch that, the next flush fails.
  void on_torn_update();
  void listen(Listening listening);
  bool updates_copies() const { return update_copies_; }
  /// The destructor of the typed half must call this.
  void clear();

 private:
  friend CacheTable;

  /// The row must begin at `memory`.
  virtual void construct(void* memory) const = 0;
  virtual void destroy(RowBase& row) const = 0;
  virtual void read_value(std::string_view bytes, RowBase& row) const = 0;
  virtual std::string_view write_value(const RowBase& row, std::string& buffer) const = 0;
  /// Keeps the value that the row is about to replace, for `notify`.
  virtual void keep_old(std::string_view bytes) = 0;
  virtual void notify(std::string_view key, Loaded written, bool has_old, std::span<const HeaderView> headers) = 0;

  const ByteStore& below_;
  std::unique_ptr<CacheTable> table_;
  bool write_back_;
  bool update_copies_;
};

}  // namespace weir::detail
