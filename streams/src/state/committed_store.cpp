#include "streams/src/state/committed_store.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "streams/src/base/failure.hpp"
#include "streams/src/serde/packed_headers.hpp"
#include "streams/src/state/buffered_backing.hpp"

namespace weir::streams {
namespace {

using namespace std::chrono_literals;
using detail::KeyRange;
using detail::StoredEntry;

constexpr client::Millis longest_unsaved = 10s;
constexpr std::size_t writes_at_once = 128;
constexpr std::size_t bytes_worth_making_room = 1 << 20;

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
      task_(std::move(parts.task)),
      layout_(parts.layout),
      check_restored_(std::move(parts.check_restored)),
      keeps_headers_(parts.keeps_headers),
      open_overflow_(std::move(parts.open_overflow)),
      on_overflow_(std::move(parts.on_overflow)),
      log_(std::move(parts.log)),
      checkpoint_{.layout_kind = static_cast<std::int8_t>(layout_.kind), .retention_ms = layout_.retention},
      backing_(parts.backing ? std::move(parts.backing) : make_buffered_backing(nullptr, nullptr)) {
  load(std::move(parts.elsewhere));
}

CommittedStore::~CommittedStore() { close(); }

void CommittedStore::load(std::unique_ptr<Backing> elsewhere) {
  auto found = load_usable(*backing_);
  if (auto other = elsewhere ? load_usable(*elsewhere) : std::nullopt) {
    // Both have it only if a process ended just as it had moved.
    if (!found || other->changelog_offset > found->changelog_offset) {
      backing_->clear();
      move_.emplace(std::exchange(backing_, std::move(elsewhere)));
      found = std::move(other);
    } else {
      elsewhere->clear();
    }
  }
  if (!found) return;
  checkpoint_ = *found;
  saved_offset_ = found->changelog_offset;
  // This also makes up for an erasure that a crash prevented.
  publish(found->changelog_offset);
}

// What is of no use is erased.
std::optional<Checkpoint> CommittedStore::load_usable(Backing& backing) const {
  const auto bytes = backing.load();
  if (!bytes) return std::nullopt;
  auto found = decode_checkpoint(*bytes);
  if (found && found->layout_kind == checkpoint_.layout_kind && found->retention_ms == checkpoint_.retention_ms) {
    return found;
  }
  if (*bytes != scratch_checkpoint) {
    log_.warn("store {} is rebuilt from its changelog: {}", name_,
              found ? "its kind or retention has changed" : "its checkpoint is damaged");
  }
  backing.clear();
  return std::nullopt;
}

void CommittedStore::commit(const WriteBuffer& writes, std::int64_t changelog_offset) {
  const auto entries = writes.unsaved();
  if (entries.empty() && changelog_offset == checkpoint_.changelog_offset) return;
  if (writes.bytes() >= bytes_worth_making_room) make_room(writes.bytes());
  {
    const auto lock = lock_out_readers();
    std::array<Write, writes_at_once> some;
    for (std::size_t first = 0; first == 0 || first < entries.size(); first += some.size()) {
      const std::size_t count = std::min(some.size(), entries.size() - first);
      for (std::size_t i = 0; i < count; ++i) {
        prefetch_ahead(entries, first + i);
        const WriteBuffer::Entry& entry = *entries[first + i];
        some[i] = {entry.key(), entry.value(), entry.timestamp, entry.replaces};
      }
      apply({some.data(), count});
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
  backing_->keep_up();
  {
    const auto lock = lock_out_readers();
    std::array<Write, writes_at_once> some;
    std::array<std::string, writes_at_once> key_buffers;
    std::vector<std::string> value_buffers(keeps_headers_ ? writes_at_once : 0);
    std::size_t count = 0;
    for (const RecordView& record : records) {
      if (!record.key) continue;
      auto key = layout_.storage_key(*record.key, key_buffers[count]);
      if (key && check_restored_) {
        if (auto known = check_restored_(record); !known) key = known.error();
      }
      if (!key) {
        result = key.error().with_partition({std::string(record.topic), record.partition}).with_offset(record.offset);
        next_offset = record.offset;
        break;
      }
      const NullableBytes value = keeps_headers_ ? packed_value(record, value_buffers[count]) : record.value;
      some[count++] = {*key, value, record.timestamp};
      if (count == some.size()) apply({some.data(), std::exchange(count, 0)});
    }
    apply({some.data(), count});
    if (committed_limit_) expiry_limit_ = std::max(expiry_limit_.load(), committed_limit_());
    publish(next_offset);
  }
  settle();
  return result;
}

void CommittedStore::apply(std::span<Write> writes) {
  if (layout_.kind != detail::StoreKind::key_value) {
    const auto has_expired = [this](const Write& write) { return write.key < first_live_key_; };
    writes = {writes.begin(), std::ranges::remove_if(writes, has_expired).begin()};
    for (const Write& write : writes) {
      checkpoint_.highest_time = std::max(checkpoint_.highest_time, layout_.time_of(write.key));
    }
  }
  backing_->apply(writes);
  if (move_) move_->apply(writes);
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
  backing_->expire(first_live_key_);
  if (move_) move_->expire(first_live_key_);
}

void CommittedStore::settle() {
  if (move_) move_->settle();
  {
    const auto lock = lock_out_readers();
    backing_->tidy();
  }
  make_room(0);
}

void CommittedStore::make_room(std::size_t coming) {
  if (backing_->needs_save(coming)) begin_save();
  const auto lock = lock_out_readers();
  backing_->free_memory(coming);
}

void CommittedStore::reset(ChangelogIdentity identity, std::int64_t changelog_offset) {
  drop_other_copy();
  if (move_) {
    // The move starts over.
    other_copy_ = move_->take_target();
    move_.reset();
    other_copy_->stop_saving();
    other_copy_->clear();
    move_.emplace(std::move(other_copy_));
  }
  backing_->stop_saving();
  const auto lock = lock_out_readers();
  backing_->clear();
  first_live_key_.clear();
  checkpoint_.identity = std::move(identity);
  checkpoint_.partition_offsets.clear();
  highest_time_ = checkpoint_.highest_time = no_timestamp;
  if (layout_.is_clocked) expiry_limit_ = no_timestamp;
  changelog_offset_ = saved_offset_ = checkpoint_.changelog_offset = changelog_offset;
  has_expired_keys_ = save_failed_ = false;
}

void CommittedStore::rebase(ChangelogIdentity identity, std::int64_t changelog_offset) {
  drop_other_copy();
  checkpoint_.identity = std::move(identity);
  changelog_offset_ = checkpoint_.changelog_offset = changelog_offset;
  begin_save();
  backing_->finish_saving();
}

void CommittedStore::limit_replay() {
  if (checkpoint_.changelog_offset - saved_offset_ >= tolerated_lag(checkpoint_.changelog_offset)) begin_save();
}

void CommittedStore::maintain(client::Time now) {
  check();
  backing_->end_reading(Backing::Reader::owner);
  advance_move();
  settle();
  if (!is_worth_saving()) return;
  save_deadline_ = std::min(save_deadline_, client::after(now, longest_unsaved));
  if (now >= save_deadline_) begin_save();
}

void CommittedStore::check() {
  if (const auto damage = backing_->damage()) throw Exception(*damage);
  if (save_failed_) begin_save();
  backing_->keep_up();
}

void CommittedStore::save() {
  if (is_worth_saving()) begin_save();
  backing_->finish_saving();
}

// Writes that move no offset are those of a store without a changelog, which a restart does not use.
bool CommittedStore::is_worth_saving() const {
  return checkpoint_.changelog_offset != saved_offset_ || has_expired_keys_;
}

void CommittedStore::begin_save() {
  std::unique_lock<std::mutex> lock;
  if (!backing_->saves_beside_readers()) lock = lock_out_readers();
  save_failed_ = true;
  backing_->save(encode(checkpoint_));
  save_failed_ = has_expired_keys_ = false;
  saved_offset_ = checkpoint_.changelog_offset;
  save_deadline_ = client::never;
  if (lock) return;
  lock = lock_out_readers();
  backing_->tidy();
}

void CommittedStore::advance_move() {
  drop_other_copy();
  const bool must_move = !backing_->outgrown().empty();
  if (!move_ && must_move) {
    log_.warn("store {} of task {} moves to RocksDB, which is slower: {}", name_, task_, backing_->outgrown());
    auto overflow = open_overflow_();
    if (overflow->load()) overflow->clear();
    move_.emplace(std::move(overflow));
    if (!first_live_key_.empty()) move_->expire(first_live_key_);
  }
  if (!move_) return;
  const bool is_whole = move_->advance(*backing_, encode(checkpoint_));
  const auto failure = move_->failure();
  const std::string_view too_large = move_->target().outgrown();
  const bool is_too_large = !too_large.empty();
  if (!is_whole && !failure && !is_too_large) return;
  other_copy_ = move_->take_target();
  move_.reset();
  if (is_whole) {
    const auto lock = lock_out_readers();
    backing_.swap(other_copy_);
    saved_offset_ = checkpoint_.changelog_offset;
  }
  if ((is_whole && must_move) || is_too_large) on_overflow_();
  drop_other_copy();
  if (failure && must_move) throw Exception(*failure);
  if (failure)
    log_.warn("store {} of task {} stays in {}: {}", name_, task_, backing_->engine_name(), failure->message());
  if (is_too_large) log_.warn("store {} of task {} stays in RocksDB, which is slower: {}", name_, task_, too_large);
  if (is_whole) log_.info("store {} of task {} has moved to {}", name_, task_, backing_->engine_name());
}

// It must be gone before the store is emptied, or a restart would take it for the later one.
void CommittedStore::drop_other_copy() {
  if (!other_copy_) return;
  other_copy_->stop_saving();
  if (!other_copy_->damage()) other_copy_->clear();
  other_copy_.reset();
}

void CommittedStore::close() {
  move_.reset();
  other_copy_.reset();
  // Declared before the lock, since it may wait for a thread.
  std::unique_ptr<Backing> backing;
  const auto lock = lock_out_readers();
  backing.swap(backing_);
}

std::unique_lock<std::mutex> CommittedStore::lock_out_readers() const {
  std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock) return lock;
  const std::lock_guard queue(turnstile_);
  lock.lock();
  return lock;
}

bool CommittedStore::is_damaged() const {
  const std::lock_guard lock(mutex_);
  return backing_ && backing_->damage();
}

bool CommittedStore::is_closed() const {
  const std::lock_guard lock(mutex_);
  return !backing_;
}

bool CommittedStore::prepare_to_scan() const {
  std::unique_lock(turnstile_).unlock();
  const std::lock_guard lock(mutex_);
  if (backing_) backing_->order_some();
  return !backing_ || backing_->is_ordered();
}

Result<void> CommittedStore::read(const std::function<void(const detail::ByteReader&)>& reader) const {
  std::unique_lock(turnstile_).unlock();
  const std::lock_guard lock(mutex_);
  if (!backing_) return Error(ErrorCode::closed, fmt::format("store {} is closed", name_));
  Result<void> result;
  try {
    reader(shared_view_);
  } catch (...) {
    result = current_error();
  }
  backing_->end_reading(Backing::Reader::others);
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

std::optional<StoredEntry> CommittedStore::View::first_in(const KeyRange& range) const {
  return ordered_reader().first_in(range);
}

std::optional<StoredEntry> CommittedStore::View::last_in(const KeyRange& range) const {
  return ordered_reader().last_in(range);
}

const detail::ByteReader& CommittedStore::View::ordered_reader() const {
  while (!store_.backing_->is_ordered()) {
    if (who_ == Backing::Reader::others) {
      store_.backing_->order_some();  // They have the lock already.
    } else {
      store_.prepare_to_scan();
    }
  }
  return reader();
}

}  // namespace weir::streams
