#include "testing/src/cluster/log/producers.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace weir::testing::model {
namespace {

constexpr std::size_t remembered_batches = 5;

std::int32_t sequence_after(std::int32_t sequence, std::int32_t count) {
  return static_cast<std::int32_t>((std::int64_t{sequence} + count) & 0x7fffffff);
}

}  // namespace

const Producers::Written* Producers::find_duplicate(const BatchHeader& batch) const {
  const State* state = find(batch.producer_id);
  if (state == nullptr || state->epoch != batch.producer_epoch) return nullptr;
  const std::int32_t last = sequence_after(batch.base_sequence, batch.last_offset_delta);
  const auto found = std::ranges::find_if(state->recent, [&](const Written& written) {
    return written.first_sequence == batch.base_sequence && written.last_sequence == last;
  });
  return found == state->recent.end() ? nullptr : &*found;
}

Result<void> Producers::check(const BatchHeader& batch) const {
  if (batch.producer_id < 0) return {};
  const State* state = find(batch.producer_id);
  if (state != nullptr && batch.producer_epoch < state->epoch) {
    return Error(ErrorCode::invalid_producer_epoch, fmt::format("producer {} is at epoch {}, not {}", batch.producer_id,
                                                                state->epoch, batch.producer_epoch));
  }
  if (!is_in_sequence(batch)) {
    return Error(ErrorCode::out_of_order_sequence_number,
                 fmt::format("sequence {} of producer {} is not the next", batch.base_sequence, batch.producer_id));
  }
  if (state != nullptr && state->transaction_start && !batch.is_transactional()) {
    return Error(ErrorCode::invalid_txn_state, fmt::format("producer {} is in a transaction", batch.producer_id));
  }
  return {};
}

bool Producers::is_in_sequence(const BatchHeader& batch) const {
  const State* state = find(batch.producer_id);
  bool may_start_anywhere = state == nullptr;
  if (const auto asked = verifications_.find(batch.producer_id); asked != verifications_.end()) {
    if (batch.base_sequence > asked->second.lowest_sequence) return false;
    if (asked->second.is_version_2) may_start_anywhere = false;
  }
  if (state == nullptr || state->epoch != batch.producer_epoch || state->recent.empty()) {
    return may_start_anywhere || batch.base_sequence == 0;
  }
  return batch.base_sequence == sequence_after(state->recent.back().last_sequence, 1);
}

void Producers::note_written(const BatchHeader& batch) {
  if (batch.producer_id < 0) return;
  const ProducerEpoch producer{batch.producer_id, batch.producer_epoch};
  std::vector<Written>& recent = at_epoch(producer).recent;
  if (recent.size() == remembered_batches) recent.erase(recent.begin());
  recent.push_back({batch.base_sequence, sequence_after(batch.base_sequence, batch.last_offset_delta),
                    batch.base_offset, batch.max_timestamp});
  if (batch.is_transactional()) begin_transaction(producer, batch.base_offset);
}

bool Producers::is_in_transaction(ProducerEpoch producer) const {
  const State* state = find(producer.id);
  return state != nullptr && state->transaction_start && state->epoch == producer.epoch;
}

void Producers::note_verification(const BatchHeader& batch, bool is_version_2) {
  Verification& asked = verifications_[batch.producer_id];
  if (batch.producer_epoch > asked.epoch) {
    asked = {batch.producer_epoch, batch.base_sequence, is_version_2};
  } else if (batch.producer_epoch == asked.epoch) {
    asked.lowest_sequence = std::min(asked.lowest_sequence, batch.base_sequence);
  }
}

void Producers::begin_transaction(ProducerEpoch producer, std::int64_t offset) {
  State& state = at_epoch(producer);
  verifications_.erase(producer.id);
  if (state.transaction_start) return;
  state.transaction_start = offset;
  open_offsets_.insert(offset);
}

std::optional<std::int64_t> Producers::end_transaction(ProducerEpoch producer) {
  const std::optional<std::int64_t> start = std::exchange(at_epoch(producer).transaction_start, std::nullopt);
  verifications_.erase(producer.id);
  if (start) open_offsets_.erase(open_offsets_.find(*start));
  return start;
}

std::optional<std::int64_t> Producers::first_open_offset() const {
  if (open_offsets_.empty()) return std::nullopt;
  return *open_offsets_.begin();
}

bool Producers::is_latest(const BatchHeader& batch) const {
  const State* state = find(batch.producer_id);
  if (state == nullptr) return false;
  if (state->recent.empty()) return batch.is_control() && batch.producer_epoch == state->epoch;
  return batch.base_offset == state->recent.back().base_offset;
}

const Producers::State* Producers::find(std::int64_t id) const {
  const auto found = states_.find(id);
  return found == states_.end() ? nullptr : &found->second;
}

Producers::State& Producers::at_epoch(ProducerEpoch producer) {
  State& state = states_[producer.id];
  if (producer.epoch > state.epoch) {
    state.epoch = producer.epoch;
    state.recent.clear();
  }
  return state;
}

}  // namespace weir::testing::model
