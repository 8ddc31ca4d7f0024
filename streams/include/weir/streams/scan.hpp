#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <utility>

#include <weir/streams/detail/store/cursor.hpp>
#include <weir/streams/order.hpp>

namespace weir::streams {

/// A copy of a stored value, with the timestamp that it was written with.
template <class V>
struct Timestamped {
  V value{};
  Timestamp timestamp = no_timestamp;
};

/// The same with its key.
template <class K, class V>
struct Entry {
  K key{};
  V value{};
  Timestamp timestamp = no_timestamp;
};

/// One pass over entries of a store, for a range-based `for`. An entry is valid until the next step. The store may be
/// changed meanwhile, and must outlive the scan.
template <class K, class V>
class Scan {
 public:
  class Iterator {
   public:
    using value_type = Entry<K, V>;
    using difference_type = std::ptrdiff_t;

    const Entry<K, V>& operator*() const { return scan_->entry_; }
    const Entry<K, V>* operator->() const { return &scan_->entry_; }
    Iterator& operator++() {
      ended_ = !scan_->advance();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return ended_; }

   private:
    friend Scan;
    explicit Iterator(Scan& scan) : scan_(&scan) {}

    Scan* scan_;
    bool ended_ = false;
  };

  /// Call it once: each call takes a step. The scan must not be moved afterwards.
  Iterator begin() { return ++Iterator(*this); }
  std::default_sentinel_t end() const { return {}; }

 private:
  template <class, class>
  friend class KeyValueStore;
  template <class, class>
  friend class WindowStore;
  template <class, class>
  friend class SessionStore;
  using Decode = std::function<void(const detail::StoredEntry&, Entry<K, V>&)>;

  Scan(const detail::ByteReader& store, detail::Cursor cursor, Decode decode)
      : store_(&store), cursor_(std::move(cursor)), decode_(std::move(decode)) {}

  bool advance() {
    const auto found = cursor_.next(*store_);
    if (!found) return false;
    decode_(*found, entry_);
    entry_.timestamp = found->timestamp;
    return true;
  }

  const detail::ByteReader* store_;
  detail::Cursor cursor_;
  Decode decode_;
  Entry<K, V> entry_;
};

}  // namespace weir::streams
