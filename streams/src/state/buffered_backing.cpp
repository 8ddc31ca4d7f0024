#include "streams/src/state/buffered_backing.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "streams/src/storage/overlay.hpp"
#include "streams/src/storage/write_buffer.hpp"

namespace weir::streams {
namespace {

using detail::KeyRange;
using detail::StoredEntry;

class BufferedBacking final : public Backing {
 public:
  BufferedBacking(std::unique_ptr<Engine> engine, std::shared_ptr<MemoryBudget> budget) : engine_(std::move(engine)) {
    if (engine_ && budget) share_.emplace(std::move(budget));
  }

  // No other engine takes part in a move.
  std::string_view engine_name() const override { return "RocksDB"; }

  std::optional<std::string> load() override {
    auto checkpoint = engine_ ? engine_->load_checkpoint() : std::nullopt;
    is_complete_ = !checkpoint;
    return checkpoint;
  }

  const detail::ByteReader& reader(Reader who) const override { return view_of(who); }
  void end_reading(Reader who) const override { view_of(who).close_reader(); }
  void prefetch(std::span<const std::string_view> keys) const override { buffer_.prefetch(keys); }

  bool copy_some(Bookmark& bookmark, std::size_t bytes, const Sink& sink) const override {
    for (std::size_t copied = 0; copied < bytes;) {
      const auto entry = own_view_.first_in({bookmark.key});
      if (!entry) return true;
      const Write write{entry->key, entry->value, entry->timestamp};
      sink({&write, 1});
      copied += sizeof write + entry->key.size() + entry->value.size();
      bookmark.key.assign(entry->key).push_back('\0');
    }
    return false;
  }

  void apply(std::span<const Write> writes) override {
    for (std::size_t i = 0; i < writes.size(); ++i) {
      if (i % prefetch_group == 0) prefetch_for(writes.subspan(i, std::min(prefetch_group, writes.size() - i)));
      const Write& write = writes[i];
      if (write.value || !is_complete_ || buffer_.find(write.key) != nullptr) {
        buffer_.put(write.key, write.value, write.timestamp);
      }
    }
    has_news_ = true;
    account();
  }

  void expire(std::string_view first_live_key) override {
    first_live_key_ = first_live_key;
    has_expired_keys_ = true;
    buffer_.compact(first_live_key_);
    after_buffer_shrank();
  }

  void clear() override {
    own_view_.close_reader();
    if (engine_) engine_->clear();
    release();
    is_complete_ = true;
    first_live_key_.clear();
    has_expired_keys_ = has_news_ = false;
  }

  void tidy() override {
    if (!engine_) buffer_.mark_saved();
    if (!buffer_.unsaved().empty() || !buffer_.is_mostly_garbage()) return;
    buffer_.compact();
    after_buffer_shrank();
  }

  bool needs_save(std::size_t coming) const override {
    return writes_through() ? has_news_ : must_free(coming) && !buffer_.unsaved().empty();
  }
  // Readers cannot tell, since the buffer hides each key that is written.
  bool saves_beside_readers() const override { return !writes_through(); }

  void save(std::string_view checkpoint) override {
    if (!engine_) return;
    own_view_.close_reader();
    engine_->write(buffer_.unsaved_in_key_order(), checkpoint);
    if (has_expired_keys_ && engine_->open_reader()->first_in({"", first_live_key_})) {
      engine_->erase_before(first_live_key_);
    }
    has_expired_keys_ = has_news_ = false;
    buffer_.mark_saved();
    if (writes_through()) release();
  }

  void free_memory(std::size_t coming) override {
    if (must_free(coming) && buffer_.unsaved().empty()) release();
  }

  void sync() override {
    if (engine_) engine_->sync();
  }
  std::optional<Error> damage() const override { return engine_ ? engine_->damage() : std::nullopt; }

 private:
  /// One thread's way into the buffer and the engine.
  class View final : public detail::ByteReader {
   public:
    explicit View(const BufferedBacking& backing) : backing_(backing), overlay_(backing.buffer_) {}

    std::optional<StoredEntry> get(std::string_view key) const override {
      return key < backing_.first_live_key_ ? std::nullopt : overlay_.get(key, saved());
    }
    std::optional<StoredEntry> first_in(const KeyRange& range) const override {
      return overlay_.first_in(unexpired(range), saved());
    }
    std::optional<StoredEntry> last_in(const KeyRange& range) const override {
      return overlay_.last_in(unexpired(range), saved());
    }

    /// An open reader misses later writes, and keeps memory and deleted files from being freed.
    void close_reader() const { saved_.reset(); }
    void forget_order() { overlay_.forget(); }

   private:
    const detail::ByteReader* saved() const {
      if (backing_.is_complete_) return nullptr;
      if (!saved_) saved_ = backing_.engine_->open_reader();
      return saved_.get();
    }

    // The engine has expired keys until the next save.
    KeyRange unexpired(KeyRange range) const {
      range.from = std::max<std::string_view>(range.from, backing_.first_live_key_);
      return range;
    }

    const BufferedBacking& backing_;
    mutable Overlay overlay_;
    mutable std::unique_ptr<detail::ByteReader> saved_;
  };

  const View& view_of(Reader who) const { return who == Reader::owner ? own_view_ : shared_view_; }
  bool writes_through() const { return engine_ && !engine_->writes_behind(); }
  bool must_free(std::size_t coming) const { return share_ && share_->excess(coming) > 0; }

  void prefetch_for(std::span<const Write> writes) const {
    std::array<std::string_view, prefetch_group> keys;
    std::ranges::transform(writes, keys.begin(), &Write::key);
    buffer_.prefetch({keys.data(), writes.size()});
  }

  void release() {
    is_complete_ = false;
    buffer_.release();
    after_buffer_shrank();
  }

  void after_buffer_shrank() {
    own_view_.forget_order();
    shared_view_.forget_order();
    account();
  }

  void account() {
    if (share_) share_->hold_entries(buffer_.bytes());
  }

  std::unique_ptr<Engine> engine_;
  std::optional<MemoryBudget::Share> share_;
  WriteBuffer buffer_;
  /// Whether the engine has nothing that the buffer lacks, so that reads need not ask it.
  bool is_complete_ = true;
  bool has_expired_keys_ = false;
  /// Whether anything was applied since the last save, if only a new offset.
  bool has_news_ = false;
  std::string first_live_key_;
  View own_view_{*this};
  View shared_view_{*this};
};

}  // namespace

std::unique_ptr<Backing> make_buffered_backing(std::unique_ptr<Engine> engine, std::shared_ptr<MemoryBudget> budget) {
  return std::make_unique<BufferedBacking>(std::move(engine), std::move(budget));
}

}  // namespace weir::streams
