#include "streams/src/state/committed_store.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "streams/src/base/failure.hpp"

namespace weir::streams {
namespace {

using namespace std::chrono_literals;
using detail::KeyRange;
using detail::StoredEntry;

constexpr client::Millis longest_unsaved = 10s;

/// How many changelog records a crash may have to replay. A save costs about as much as the keys it writes, which stop
/// growing in number when records repeat them. So the longer a changelog is, the more may pile up.
std::int64_t tolerated_lag(std::int64_t changelog_offset) {
  return std::clamp<std::int64_t>(changelog_offset / 40, 5'000, 1'000'000);
}

CommittedStore::Entry copy_of(const StoredEntry& entry) {
  return {std::string(entry.key), std::string(entry.value), entry.timestamp};
}

}  // namespace

CommittedStore::CommittedStore(Parts parts)
    : name_(std::move(parts.name)),
      layout_(parts.layout),
      check_restored_(std::move(parts.check_restored)),
      budget_(parts.engine ? std::move(parts.budget) : nullptr),
      log_(std::move(parts.log)),
      checkpoint_{.layout_kind = static_cast<std::int8_t>(layout_.kind), .retention_ms = layout_.retention},
      engine_(std::move(parts.engine)) {
  if (engine_) load();
}

CommittedStore::~CommittedStore() { close(); }

void CommittedStore::load() {
  const auto bytes = engine_->load_checkpoint();
  if (!bytes) return;
  const auto found = decode_checkpoint(*bytes);
  if (!found || found->layout_kind != checkpoint_.layout_kind || found->retention_ms != checkpoint_.retention_ms) {
    log_.warn("store {} is rebuilt from its changelog: {}", name_,
              found ? "its kind or retention has changed" : "its checkpoint is damaged");
    engine_->clear();
    return;
  }
  checkpoint_ = *found;
  saved_offset_ = found->changelog_offset;
  buffer_is_complete_ = false;
  // This also makes up for an erasure that a crash prevented.
  publish(found->changelog_offset);
}

void CommittedStore::commit(const WriteBuffer& writes, std::int64_t changelog_offset) {
  const auto entries = writes.unsaved();
  if (entries.empty() && changelog_offset == checkpoint_.changelog_offset) return;
  {
    const auto lock = lock_out_readers();
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (i + prefetch_distance < entries.size()) buffer_.prefetch(entries[i + prefetch_distance]->key());
      apply(entries[i]->key(), entries[i]->value(), entries[i]->timestamp);
    }
    publish(changelog_offset);
  }
  settle();
  limit_replay();
}

void CommittedStore::commit(const WriteBuffer& writes, std::vector<std::int64_t> partition_offsets) {
  const std::int64_t sum = std::accumulate(partition_offsets.begin(), partition_offsets.end(), std::int64_t{0});
  checkpoint_.partition_offsets = std::move(partition_offsets);
  commit(writes, sum);
}

Result<void> CommittedStore::restore(std::span<const RecordView> records, std::int64_t next_offset) {
  Result<void> result;
  {
    const auto lock = lock_out_readers();
    for (std::size_t i = 0; i < records.size(); ++i) {
      if (i + prefetch_distance < records.size() && layout_.kind == detail::StoreKind::key_value) {
        buffer_.prefetch(records[i + prefetch_distance].key.value_or(""));
      }
      const RecordView& record = records[i];
      if (!record.key) continue;
      auto key = layout_.storage_key(*record.key, key_buffer_);
      if (key && check_restored_) {
        if (auto known = check_restored_(record); !known) key = known.error();
      }
      if (!key) {
        result = key.error().with_partition({std::string(record.topic), record.partition}).with_offset(record.offset);
        next_offset = record.offset;
        break;
      }
      apply(*key, record.value, record.timestamp);
    }
    if (committed_limit_) expiry_limit_ = std::max(expiry_limit_.load(), committed_limit_());
    publish(next_offset);
  }
  settle();
  return result;
}

void CommittedStore::apply(std::string_view key, NullableBytes value, Timestamp timestamp) {
  if (layout_.kind != detail::StoreKind::key_value) {
    if (key < first_live_key_) return;
    checkpoint_.highest_time = std::max(checkpoint_.highest_time, layout_.time_of(key));
  }
  if (value || !buffer_is_complete_ || buffer_.find(key) != nullptr) buffer_.put(key, value, timestamp);
}

void CommittedStore::publish(std::int64_t changelog_offset) {
  changelog_offset_ = checkpoint_.changelog_offset = changelog_offset;
  highest_time_ = checkpoint_.highest_time;
  expire();
}

detail::StoreTimes CommittedStore::times() const {
  const Timestamp highest = highest_time_;
  return {highest, std::min(highest, expiry_limit_.load())};
}

void CommittedStore::raise_expiry_limit(Timestamp limit) {
  if (limit <= expiry_limit_) return;
  const auto lock = lock_out_readers();
  expiry_limit_ = limit;
  expire();
}

void CommittedStore::expire_by(std::function<Timestamp()> committed_limit) {
  const std::lock_guard lock(mutex_);
  committed_limit_ = std::move(committed_limit);
}

void CommittedStore::expire() {
  const Timestamp present = times().present;
  if (present == no_timestamp) return;
  std::string first_live = layout_.first_live_key(present);
  if (first_live <= first_live_key_) return;
  first_live_key_ = std::move(first_live);
  has_expired_keys_ = true;
  buffer_.compact(first_live_key_);
  after_buffer_shrank();
}

void CommittedStore::settle() {
  account();
  if (!engine_ || !engine_->writes_behind()) write_to_engine();
  free_memory();
}

void CommittedStore::reset(ChangelogIdentity identity, std::int64_t changelog_offset) {
  const auto lock = lock_out_readers();
  own_view_.close_reader();
  if (engine_) engine_->clear();
  buffer_.release();
  after_buffer_shrank();
  buffer_is_complete_ = true;
  first_live_key_.clear();
  checkpoint_.identity = std::move(identity);
  checkpoint_.partition_offsets.clear();
  highest_time_ = checkpoint_.highest_time = no_timestamp;
  if (layout_.is_clocked) expiry_limit_ = no_timestamp;
  changelog_offset_ = saved_offset_ = checkpoint_.changelog_offset = changelog_offset;
  has_expired_keys_ = save_failed_ = false;
}

void CommittedStore::rebase(ChangelogIdentity identity, std::int64_t changelog_offset) {
  checkpoint_.identity = std::move(identity);
  changelog_offset_ = checkpoint_.changelog_offset = changelog_offset;
  write_to_engine();
}

void CommittedStore::limit_replay() {
  if (checkpoint_.changelog_offset - saved_offset_ >= tolerated_lag(checkpoint_.changelog_offset)) write_to_engine();
}

void CommittedStore::maintain(client::Time now) {
  check();
  own_view_.close_reader();
  free_memory();
  if (!is_worth_saving()) return;
  save_deadline_ = std::min(save_deadline_, client::after(now, longest_unsaved));
  if (now >= save_deadline_) write_to_engine();
}

void CommittedStore::check() {
  if (const auto damage = engine_ ? engine_->damage() : std::nullopt) throw Exception(*damage);
  if (save_failed_) write_to_engine();
}

void CommittedStore::save() {
  if (is_worth_saving()) write_to_engine();
}

// Writes that move no offset are those of a store without a changelog, which a restart does not use.
bool CommittedStore::is_worth_saving() const {
  return engine_ && (checkpoint_.changelog_offset != saved_offset_ || has_expired_keys_);
}

void CommittedStore::write_to_engine() {
  const bool writes_through = engine_ && !engine_->writes_behind();
  // Otherwise readers cannot tell, since the buffer hides each key that is written.
  std::unique_lock<std::mutex> lock;
  if (writes_through) lock = lock_out_readers();
  if (engine_) {
    own_view_.close_reader();
    save_failed_ = true;
    engine_->write(buffer_.unsaved_in_key_order(), encode(checkpoint_));
    erase_expired();
    save_failed_ = false;
  }
  buffer_.mark_saved();
  saved_offset_ = checkpoint_.changelog_offset;
  save_deadline_ = client::never;
  if (writes_through) {
    buffer_is_complete_ = false;
    buffer_.release();
    after_buffer_shrank();
  } else if (buffer_.is_mostly_garbage()) {
    lock = lock_out_readers();
    buffer_.compact();
    after_buffer_shrank();
  }
}

void CommittedStore::erase_expired() {
  if (has_expired_keys_ && engine_->open_reader()->first_in({"", first_live_key_})) {
    engine_->erase_before(first_live_key_);
  }
  has_expired_keys_ = false;
}

void CommittedStore::free_memory() {
  if (!budget_ || !budget_->must_free(accounted_bytes_)) return;
  if (!buffer_.unsaved().empty()) write_to_engine();
  const auto lock = lock_out_readers();
  buffer_is_complete_ = false;
  buffer_.release();
  after_buffer_shrank();
}

void CommittedStore::after_buffer_shrank() {
  own_view_.forget_order();
  shared_view_.forget_order();
  account();
}

void CommittedStore::account() {
  const auto bytes = static_cast<std::int64_t>(buffer_.bytes());
  if (budget_ && bytes != accounted_bytes_) budget_->update(std::exchange(accounted_bytes_, bytes), bytes);
}

void CommittedStore::close() {
  // Declared before the lock, since the last user of a database waits for its thread.
  std::unique_ptr<Engine> engine;
  const auto lock = lock_out_readers();
  closed_ = true;
  own_view_.close_reader();
  engine.swap(engine_);
  buffer_.release();
  after_buffer_shrank();
}

std::unique_lock<std::mutex> CommittedStore::lock_out_readers() {
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock) return lock;
  const std::lock_guard queue(turnstile_);
  lock.lock();
  return lock;
}

bool CommittedStore::is_damaged() const {
  const std::lock_guard lock(mutex_);
  return engine_ && engine_->damage();
}

Result<void> CommittedStore::read(const std::function<void(const detail::ByteReader&)>& reader) const {
  std::unique_lock(turnstile_).unlock();
  const std::lock_guard lock(mutex_);
  if (closed_) return Error(ErrorCode::closed, fmt::format("store {} is closed", name_));
  Result<void> result;
  try {
    reader(shared_view_);
  } catch (...) {
    result = current_error();
  }
  shared_view_.close_reader();
  return result;
}

Result<std::optional<CommittedStore::Entry>> CommittedStore::copy(std::string_view key) const {
  std::optional<Entry> entry;
  const auto done = read([&](const detail::ByteReader& bytes) {
    if (const auto found = bytes.get(key)) entry = copy_of(*found);
  });
  if (!done) return done.error();
  return entry;
}

Result<std::vector<CommittedStore::Entry>> CommittedStore::copy_page(const KeyRange& range, Order order,
                                                                     std::size_t limit) const {
  std::vector<Entry> page;
  const auto done = read([&](const detail::ByteReader& bytes) {
    KeyRange rest = range;
    std::string bound;
    while (page.size() < limit) {
      const auto found = order == Order::ascending ? bytes.first_in(rest) : bytes.last_in(rest);
      if (!found) break;
      bound = page.emplace_back(copy_of(*found)).key;
      if (order == Order::ascending) {
        rest.from = bound += '\0';
      } else {
        rest.end = bound;
      }
    }
  });
  if (!done) return done.error();
  return page;
}

std::optional<StoredEntry> CommittedStore::View::get(std::string_view key) const {
  return key < store_.first_live_key_ ? std::nullopt : overlay_.get(key, saved());
}

std::optional<StoredEntry> CommittedStore::View::first_in(const KeyRange& range) const {
  return overlay_.first_in(unexpired(range), saved());
}

std::optional<StoredEntry> CommittedStore::View::last_in(const KeyRange& range) const {
  return overlay_.last_in(unexpired(range), saved());
}

const detail::ByteReader* CommittedStore::View::saved() const {
  if (store_.buffer_is_complete_) return nullptr;
  if (!saved_) saved_ = store_.engine_->open_reader();
  return saved_.get();
}

// The engine has expired keys until the next save.
KeyRange CommittedStore::View::unexpired(KeyRange range) const {
  range.from = std::max<std::string_view>(range.from, store_.first_live_key_);
  return range;
}

}  // namespace weir::streams
