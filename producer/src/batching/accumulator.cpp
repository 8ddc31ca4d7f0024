#include "producer/src/batching/accumulator.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "protocol/src/invariant.hpp"

namespace weir::producer {
namespace {

constexpr std::size_t min_reservation = 512;

// Unkeyed records that trickle in change partitions as often as on Java's defaults, however large a batch may be.
constexpr std::size_t sticky_turn = 16 << 10;

// A call with many records lets go of the lock this often, so that it holds up the sender for microseconds only.
constexpr std::size_t records_per_lock = 1024;

// So many are placed before any is appended. Their hashes, divisions and cache misses then overlap.
constexpr std::size_t records_per_group = 32;

template <class Pending>
[[gnu::always_inline]] inline Pending& add_pending(std::vector<Pending>& list, DeliveryQueue& deliveries) {
  if (list.capacity() == 0) deliveries.recycle_into(list);
  // As for the batch's bytes, the unlock would otherwise wait for a store that misses the caches.
  if (constexpr std::size_t ahead = 4; list.size() + ahead < list.capacity()) {
    __builtin_prefetch(list.data() + list.size() + ahead, 1);
  }
  return list.emplace_back();
}

}  // namespace

Accumulator::Accumulator(const ProducerConfig& config, MemoryBudget& memory, DeliveryQueue& deliveries, Hooks hooks,
                         std::uint32_t seed)
    : max_record_size_(std::min<std::size_t>(config.max_request_size, config.buffer_memory)),
      batch_size_(std::min<std::size_t>(config.batch_size, max_record_size_)),
      linger_(config.linger),
      compresses_(config.compression_type != Compression::none),
      partitioner_(config.partitioner),
      seed_(seed),
      memory_(memory),
      deliveries_(deliveries),
      hooks_(std::move(hooks)),
      buffers_(static_cast<std::size_t>(config.buffer_memory) / 2) {}

Appended Accumulator::append(std::string_view topic, std::optional<std::int32_t> partition,
                             const protocol::NewRecord& record, const Listener& listener, MemoryBudget::Claim& claim) {
  std::unique_lock lock(mutex_);
  if (is_refusing_) return Appended::refused;
  const Placement placement = place(find_topic(topic), partition, record.key);
  if (placement.partition && try_append(placement, record, listener)) [[likely]] {
    return Appended::yes;
  }
  const Appended result = make_room_and_append(placement, record, listener, claim);
  unlock_and_wake(lock);
  return result;
}

std::size_t Accumulator::append_some(std::span<const ProducerRecord> records, Timestamp now, Listener listener) {
  MemoryBudget::Claim claim;
  std::size_t count = 0;
  std::unique_lock lock(mutex_);
  records = records.first(std::min(records.size(), records_per_lock));
  std::array<Placement, records_per_group> placements;
  for (bool goes_on = !is_refusing_; goes_on && count < records.size();) {
    const auto group = records.subspan(count, std::min(records.size() - count, records_per_group));
    const std::size_t placed = place_all(group, placements);
    if (listed_.size() > records_per_group) prefetch(std::span(placements).first(placed));
    goes_on = placed == group.size();
    for (std::size_t i = 0; i < placed; ++i) {
      const ProducerRecord& record = group[i];
      const protocol::NewRecord content{record.timestamp.value_or(now), record.key, record.value, record.headers};
      Placement& placement = placements[i];
      // A record before it may have ended the partition's turn.
      if (placement.is_sticky) placement.partition = placement.topic->partitions[placement.topic->sticky.partition()];
      if (!try_append(placement, content, listener)) [[unlikely]] {
        if (deliveries_.backlog().is_long() ||
            make_room_and_append(placement, content, listener, claim) != Appended::yes) {
          goes_on = false;
          break;
        }
      }
      ++count;
      ++listener.index_in_call;
    }
  }
  unlock_and_wake(lock);
  return count;
}

// Returns how many of the first records are valid and have a partition.
std::size_t Accumulator::place_all(std::span<const ProducerRecord> records, std::span<Placement> placements) {
  std::string_view name;
  Topic* topic = nullptr;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const ProducerRecord& record = records[i];
    if (record.timestamp.value_or(0) < 0 || record.partition.value_or(0) < 0) return i;
    if (record.topic.data() != name.data() || record.topic.size() != name.size()) {
      name = record.topic;
      topic = find_topic(name);
    }
    placements[i] = place(topic, record.partition, record.key);
    if (!placements[i].partition) return i;
    __builtin_prefetch(placements[i].partition);
  }
  return records.size();
}

// With many partitions, each step from a partition to its batch and on to its bytes misses the caches.
void Accumulator::prefetch(std::span<const Placement> placements) {
  for (const Placement& placement : placements) {
    if (const Batch* batch = placement.partition->open.get()) {
      __builtin_prefetch(&batch->builder, 1);
      __builtin_prefetch(&batch->shares, 1);
    }
  }
  for (const Placement& placement : placements) {
    if (const Batch* batch = placement.partition->open.get()) {
      batch->builder.prefetch();
      __builtin_prefetch(batch->shares.data() + batch->shares.size(), 1);
    }
  }
}

inline Accumulator::Topic* Accumulator::find_topic(std::string_view name) {
  for (Topic* recent : recent_topics_) {
    if (recent && recent->name == name) return recent;
  }
  const auto found = topics_.find(name);
  if (found == topics_.end()) return nullptr;
  return recent_topics_[recent_misses_++ % recent_topics_.size()] = found->second.get();
}

[[gnu::always_inline]] inline Accumulator::Placement Accumulator::place(Topic* topic,
                                                                        std::optional<std::int32_t> partition,
                                                                        const NullableBytes& key) {
  if (!topic) return {};
  Topic& known = *topic;
  if (partition.value_or(0) >= known.partition_count) return {};
  if (partition) return {&known, known.partitions[*partition], false, true};
  if (const std::optional<std::uint32_t> hash = hash_key(partitioner_, key)) {
    return {&known, known.partitions[*hash % static_cast<std::uint32_t>(known.partition_count)]};
  }
  return {&known, known.partitions[known.sticky.partition()], true};
}

// Runs for every record, and the call alone would cost a few percent of a send.
[[gnu::always_inline]] inline bool Accumulator::try_append(const Placement& placement,
                                                           const protocol::NewRecord& record,
                                                           const Listener& listener) {
  Batch* batch = placement.partition->open.get();
  if (!batch || batch->observer != listener.observer) return false;
  const std::size_t size_before = batch->builder.size();
  if (!batch->builder.try_append(record, batch->reserved_bytes)) return false;
  if (placement.is_sticky) placement.topic->sticky.add(batch->builder.size() - size_before);
  if (listener.shared) {
    add_pending(batch->shares, deliveries_) = {listener.shared, record.timestamp, batch->record_count,
                                               listener.index_in_call};
  } else if (listener.callback) {
    PendingCallback& pending = add_pending(batch->callbacks, deliveries_);
    pending.callback.swap(*listener.callback);
    pending.timestamp = record.timestamp;
    pending.index = batch->record_count;
  }
  if (placement.is_by_caller) batch->placed_by_caller.add(batch->record_count);
  ++batch->record_count;
  return true;
}

Appended Accumulator::make_room_and_append(Placement placement, const protocol::NewRecord& record,
                                           const Listener& listener, MemoryBudget::Claim& claim) {
  const std::size_t size_alone = protocol::batch_size_for(record);
  if (size_alone > max_record_size_) return Appended::too_large;
  if (!placement.partition) return Appended::unknown_partition;

  placement.topic->was_used = true;
  seal_if_full(*placement.partition, record, listener);
  // Moving on only between batches leaves no half-filled one behind.
  StickyPartitioner& sticky = placement.topic->sticky;
  if (placement.is_sticky && !placement.partition->open && sticky.bytes() > 0 &&
      sticky.bytes() + size_alone + protocol::batch_header_size > std::min(batch_size_, sticky_turn)) {
    sticky.advance();
    placement.partition = placement.topic->partitions[sticky.partition()];
    seal_if_full(*placement.partition, record, listener);
  }

  Partition& partition = *placement.partition;
  if (!make_room(partition, record, claim)) {
    // The memory may be held by open batches, which must then not linger.
    seal_from_size_ = 0;
    has_news_ |= next_linger_end_ != client::never;
    return Appended::no_memory;
  }
  partition.open->observer = listener.observer;
  invariant(try_append(placement, record, listener), "a record fits the room made for it");
  if (partition.open->builder.size() >= batch_size_) seal(partition);
  return Appended::yes;
}

void Accumulator::seal_if_full(Partition& partition, const protocol::NewRecord& record, const Listener& listener) {
  if (!partition.open) return;
  if (partition.open->observer != listener.observer) return seal(partition);
  const protocol::BatchBuilder& builder = partition.open->builder;
  if (builder.size() + builder.size_of(record) <= batch_size_) return;
  // Keys spread evenly, so other batches are about to fill too. They can share this one's request.
  if (!partition.has_unsent() && !seal_from_size_) seal_from_size_ = batch_size_ / 2;
  seal(partition);
}

// A batch reserves what the partition's last one needed and doubles from there. Reserving `batch.size` at once
// would leave room for few partitions, each then sent with hardly a record in it.
bool Accumulator::make_room(Partition& partition, const protocol::NewRecord& record, MemoryBudget::Claim& claim) {
  Batch* open = partition.open.get();
  const std::size_t needed =
      open ? open->builder.size() + open->builder.size_of(record) : protocol::batch_size_for(record);
  const std::size_t reserved = open ? open->reserved_bytes : 0;
  if (needed <= reserved) return true;
  const std::size_t expected = std::bit_ceil(std::max({needed, partition.last_batch_size, min_reservation}));
  const std::size_t size = std::max(needed, std::min(expected, batch_size_));
  if (!memory_.try_reserve(size - reserved, claim, deliveries_.is_in_callback())) return false;

  if (!open) {
    partition.open = std::make_unique<Batch>();
    open = partition.open.get();
    open->destination = partition.destination;
    open->created = hooks_.now();
    open->bytes = buffers_.acquire(size);
    open->builder = protocol::BatchBuilder(std::move(*open->bytes));
    if (!std::exchange(partition.is_listed, true)) listed_.push_back(&partition);
    if (std::exchange(partition.transaction, transaction_) != transaction_) {
      joined_.push_back(partition.destination.get());
      has_news_ = true;
    }
    if (linger_end(partition) < next_linger_end_) {
      next_linger_end_ = linger_end(partition);
      has_news_ = true;
    }
  } else if (size > open->builder.capacity()) {
    // A buffer that grew by itself would come back as one more large one, while the pool ran out of small ones.
    std::shared_ptr<protocol::Buffer> larger = buffers_.acquire(size);
    *open->bytes = open->builder.move_to(std::move(*larger));
    open->bytes = std::move(larger);
  }
  open->reserved_bytes = size;
  return true;
}

void Accumulator::seal(Partition& partition) {
  BatchPtr batch = std::move(partition.open);
  batch->flush_round = deliveries_.expect(batch->record_count);
  partition.last_batch_size = batch->builder.size();
  // While batches are small, a caller that runs ahead makes them larger, and so cheaper.
  if (partition.last_batch_size >= batch_size_ / 2) {
    const std::size_t one_of_each = (partitions_.size() - free_indexes_.size()) * batch_size_;
    batch->backlog_ticket = deliveries_.backlog().add(partition.last_batch_size, one_of_each, hooks_.now());
  }
  ++partition.sealed_count;
  ++sealed_count_;
  if (compresses_) {
    hooks_.compress(std::move(batch));
  } else {
    add_ready(std::move(batch));
  }
}

void Accumulator::add_ready(BatchPtr batch) {
  has_news_ |= !partitions_[batch->destination->index].sender_has_unsent || !reshaped_.empty();
  ready_.push_back(std::move(batch));
}

void Accumulator::add_encoded(BatchPtr batch) {
  std::unique_lock lock(mutex_);
  add_ready(std::move(batch));
  unlock_and_wake(lock);
}

void Accumulator::seal_open() {
  for (Partition* partition : listed_) {
    if (partition->open) seal(*partition);
  }
}

void Accumulator::seal_all() {
  std::unique_lock lock(mutex_);
  seal_open();
  unlock_and_wake(lock);
}

bool Accumulator::has_sealed() {
  const std::scoped_lock lock(mutex_);
  return sealed_count_ > 0;
}

std::int32_t Accumulator::partition_count(std::string_view topic) {
  const std::scoped_lock lock(mutex_);
  const auto found = topics_.find(topic);
  if (found == topics_.end()) return 0;
  found->second->was_used = true;
  return found->second->partition_count;
}

void Accumulator::refuse(Error reason) {
  std::unique_lock lock(mutex_);
  is_refusing_ = true;
  if (!is_closed_) refusal_ = std::move(reason);
  seal_open();
  unlock_and_wake(lock);
}

void Accumulator::close(Error reason) {
  const std::scoped_lock lock(mutex_);
  is_refusing_ = true;
  is_closed_ = true;
  refusal_ = std::move(reason);
}

void Accumulator::admit() {
  const std::scoped_lock lock(mutex_);
  is_refusing_ = is_closed_;
  ++transaction_;
}

Error Accumulator::refusal() {
  const std::scoped_lock lock(mutex_);
  return refusal_.value();
}

std::vector<const Destination*> Accumulator::take_joined() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(joined_, {});
}

void Accumulator::update(const std::string& name, const TopicDescription* description) {
  const std::scoped_lock lock(mutex_);
  follow(name, description);
}

void Accumulator::update(const client::Cluster& cluster) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, topic] : topics_) {
    if (!cluster.find_topic(name)) follow(topic->name, nullptr);
  }
  for (const auto& [name, description] : cluster.topics) follow(name, &description);
}

void Accumulator::follow(const std::string& name, const TopicDescription* description) {
  auto found = topics_.find(name);
  if (description == nullptr || description->partitions.empty()) {
    if (found == topics_.end()) return;
    found->second->is_known = false;
    found->second->partition_count = 0;
    return;
  }
  if (found == topics_.end()) {
    auto added = std::make_unique<Topic>(Topic{name, StickyPartitioner(seed_)});
    const std::string_view key = added->name;
    found = topics_.emplace(key, std::move(added)).first;
  }
  Topic& topic = *found->second;
  const auto count = static_cast<std::int32_t>(description->partitions.size());
  while (std::ssize(topic.partitions) < count) {
    topic.partitions.push_back(&add_partition({name, static_cast<std::int32_t>(topic.partitions.size())}));
  }
  // A topic cannot lose partitions, so that shows a new one even where brokers give no ids.
  const bool has_new_id = !topic.id.is_zero() && !description->id.is_zero() && description->id != topic.id;
  if (count < topic.described_count || (has_new_id && count != topic.described_count)) {
    reshaped_.insert(name);
    for (Partition* partition : topic.partitions) {
      if (partition->open) seal(*partition);
    }
  }
  topic.id = description->id;
  topic.described_count = count;
  topic.is_known = true;
  topic.partition_count = reshaped_.contains(name) ? 0 : count;
  topic.sticky.update(*description);
}

Accumulator::Partition& Accumulator::add_partition(TopicPartition name) {
  if (free_indexes_.empty()) {
    free_indexes_.push_back(partitions_.size());
    partitions_.emplace_back();
  }
  const std::size_t index = free_indexes_.back();
  free_indexes_.pop_back();
  partitions_[index].destination = std::make_shared<Destination>(Destination{std::move(name), index});
  return partitions_[index];
}

std::vector<Accumulator::Reshaped> Accumulator::reshaped() {
  const std::scoped_lock lock(mutex_);
  std::vector<Reshaped> all;
  for (const std::string& name : reshaped_) {
    const Topic& topic = *topics_.at(name);
    Reshaped one{name, {}, static_cast<std::size_t>(topic.described_count), true};
    for (const Partition* partition : topic.partitions) {
      one.destinations.push_back(partition->destination);
      one.is_drained &= partition->sealed_count == 0;
    }
    all.push_back(std::move(one));
  }
  return all;
}

void Accumulator::resume(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  Topic& topic = *topics_.at(name);
  topic.partition_count = topic.is_known ? topic.described_count : 0;
  reshaped_.erase(name);
}

bool Accumulator::take_use(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const auto found = topics_.find(name);
  if (found == topics_.end()) return false;
  const auto is_filling = [](const Partition* partition) { return partition->open != nullptr; };
  return std::exchange(found->second->was_used, false) || std::ranges::any_of(found->second->partitions, is_filling);
}

std::optional<std::vector<DestinationPtr>> Accumulator::forget(const std::string& name,
                                                               const std::function<bool(const Destination&)>& is_busy) {
  const std::scoped_lock lock(mutex_);
  std::vector<DestinationPtr> dropped;
  const auto found = topics_.find(name);
  if (found == topics_.end()) return dropped;
  const Topic& topic = *found->second;
  const auto has_batches = [&](const Partition* partition) {
    return partition->open || partition->has_unsent() || is_busy(*partition->destination);
  };
  if (topic.was_used || reshaped_.contains(name) || std::ranges::any_of(topic.partitions, has_batches)) {
    return std::nullopt;
  }
  for (Partition* partition : topic.partitions) {
    free_indexes_.push_back(partition->destination->index);
    dropped.push_back(std::move(partition->destination));
    *partition = {.is_listed = partition->is_listed};
  }
  recent_topics_ = {};
  topics_.erase(found);
  return dropped;
}

Time Accumulator::drain(Time now, std::span<const Destination* const> caught_up, std::vector<BatchPtr>& out) {
  std::unique_lock lock(mutex_);
  for (const Destination* destination : caught_up) {
    Partition& partition = partitions_[destination->index];
    partition.sender_has_unsent = false;
    next_linger_end_ = std::min(next_linger_end_, linger_end(partition));
  }
  if (seal_from_size_ || now >= next_linger_end_) seal_due(now);
  for (const BatchPtr& batch : ready_) {
    Partition& partition = partitions_[batch->destination->index];
    --partition.sealed_count;
    partition.sender_has_unsent = true;
  }
  sealed_count_ -= std::ssize(ready_);
  out.swap(ready_);
  has_news_ = false;
  is_wake_pending_ = false;
  const Time next = next_linger_end_;
  lock.unlock();

  if (!compresses_) {
    protocol::Compressor unused;
    for (const BatchPtr& batch : out) batch->encode(Compression::none, unused);
  }
  return next;
}

void Accumulator::seal_due(Time now) {
  // When one batch has lingered enough the others go with it, which makes one request of many.
  if (std::ranges::any_of(listed_, [&](const Partition* partition) { return linger_end(*partition) <= now; })) {
    seal_from_size_ = 0;
  }
  next_linger_end_ = client::never;
  for (Partition* partition : listed_) {
    const bool may_go = partition->open && !partition->has_unsent();
    if (may_go && seal_from_size_ && partition->open->builder.size() >= *seal_from_size_) seal(*partition);
    partition->is_listed = partition->open != nullptr;
    next_linger_end_ = std::min(next_linger_end_, linger_end(*partition));
  }
  std::erase_if(listed_, [](const Partition* partition) { return !partition->is_listed; });
  seal_from_size_.reset();
}

Time Accumulator::linger_end(const Partition& partition) const {
  return partition.open && !partition.has_unsent() ? client::after(partition.open->created, linger_) : client::never;
}

void Accumulator::unlock_and_wake(std::unique_lock<std::mutex>& lock) {
  const bool wakes = has_news_ && !std::exchange(is_wake_pending_, true);
  lock.unlock();
  if (wakes) hooks_.wake_sender();
}

}  // namespace weir::producer
