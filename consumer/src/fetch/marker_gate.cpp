#include "consumer/src/fetch/marker_gate.hpp"

#include <utility>

namespace weir::consumer {

MarkerGate::MarkerGate(Cursor start, IsolationLevel level)
    : reads_committed_(level == IsolationLevel::read_committed), released_(start), kept_(start), scanned_(start) {}

Result<void> MarkerGate::take(const protocol::FetchResponse::Partition& answer, std::int64_t asked_offset,
                              const std::shared_ptr<const HeldFrame>& frame, protocol::BatchReader& marker_reader) {
  const std::string_view records = answer.records.value_or("");
  // The second is so after starting over with the request under way.
  if (records.empty() || asked_offset > scanned_.offset) return {};

  std::string_view rest = records;
  Cursor end{.offset = asked_offset};
  const Result<void> outcome = scan(rest, end, marker_reader);
  if (answer.aborted_transactions) ledger_.note_listed(*answer.aborted_transactions);
  undecided_ = ledger_.first_undecided();
  if (end.offset > asked_offset && asked_offset == kept_.offset) {
    held_.push_back({frame, records.substr(0, records.size() - rest.size()), end});
    kept_ = end;
  }

  if (!outcome) return outcome.error().with_offset(end.offset);
  if (end.offset > asked_offset) return {};
  return Error(ErrorCode::corrupt_batch, "the broker sent data without one whole batch at this offset")
      .with_offset(asked_offset);
}

Result<void> MarkerGate::scan(std::string_view& records, Cursor& end, protocol::BatchReader& marker_reader) {
  while (true) {
    const auto header = protocol::read_batch_header(records);
    if (!header) return header.error();
    if (!*header) return {};

    const protocol::BatchHeader& batch = **header;
    const bool is_news = reads_committed_ && batch.next_offset() > scanned_.offset;
    if (batch.is_control()) {
      const auto marker = marker_reader.open(batch, records);
      if (!marker) return marker.error();
      if (is_news) ledger_.note_marker(batch, marker->control_type());
    } else if (is_news) {
      ledger_.note_records(batch);
    }
    if (batch.next_offset() > end.offset) end = {batch.next_offset(), batch.leader_epoch};
    if (end.offset > scanned_.offset) scanned_ = end;
    records.remove_prefix(batch.size);
  }
}

std::vector<MarkerGate::Passed> MarkerGate::release() {
  std::vector<Passed> passed;
  const auto pass = [&](const Held& batches) {
    passed.push_back({batches.frame->buffer(), batches.records, ledger_.take_aborted(batches.end.offset)});
    released_ = batches.end;
  };
  for (; !held_.empty() && (!undecided_ || held_.front().end.offset <= *undecided_); held_.pop_front())
    pass(held_.front());
  if (!held_.empty()) {
    if (const Held decided = split_decided(held_.front()); !decided.records.empty()) pass(decided);
  }

  is_stuck_ = passed.empty();
  if (looks_ahead_for_ != undecided_) looks_ahead_for_.reset();
  // All up to the marker has been fetched once in vain. Holding it might end in dropping it again, for each of many
  // transactions that overlap.
  if (!held_.empty() && has_dropped()) {
    drop();
    looks_ahead_for_ = undecided_;
  }
  return passed;
}

MarkerGate::Held MarkerGate::split_decided(Held& held) const {
  Cursor end = released_;
  std::size_t size = 0;
  while (true) {
    const protocol::BatchHeader batch = protocol::read_batch_header(held.records.substr(size)).value().value();
    if (batch.next_offset() > *undecided_) break;
    if (batch.next_offset() > end.offset) end = {batch.next_offset(), batch.leader_epoch};
    size += batch.size;
  }
  Held decided{held.frame, held.records.substr(0, size), end};
  held.records.remove_prefix(size);
  return decided;
}

std::int64_t MarkerGate::held_cost() const {
  std::int64_t cost = 0;
  for (const Held& held : held_) cost += HeldFrame::cost_of(held.records.size());
  return cost;
}

void MarkerGate::copy_out(std::int64_t& total) {
  for (Held& held : held_) {
    if (held.records.size() == held.frame->buffer()->size()) continue;
    auto copy = std::make_shared<protocol::Buffer>(held.records.size());
    copy->append(held.records);
    held.records = copy->view();
    held.frame = std::make_shared<const HeldFrame>(std::move(copy), total);
  }
}

void MarkerGate::drop() {
  held_.clear();
  kept_ = released_;
  // The tail of an answer is just fetched again. Only a transaction that fills answers is worth reading twice.
  if (is_stuck_) looks_ahead_for_ = undecided_;
}

void MarkerGate::start_over() {
  held_.clear();
  ledger_ = {};
  kept_ = scanned_ = released_;
  undecided_.reset();
  looks_ahead_for_.reset();
}

}  // namespace weir::consumer
