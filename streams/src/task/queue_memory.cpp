#include "streams/src/task/queue_memory.hpp"

#include <utility>

namespace weir::streams {

class QueueMemory::Loan {
 public:
  Loan(QueueMemory& memory, Fetched fetched) : memory_(memory), fetched_(std::move(fetched)) {
    memory_.borrowed_ += fetched_.footprint.own_bytes;
    for (const protocol::SharedBuffer& buffer : fetched_.footprint.buffers) {
      if (memory_.pins_[buffer.get()]++ == 0) memory_.borrowed_ += buffer->capacity();
    }
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  ~Loan() {
    memory_.borrowed_ -= fetched_.footprint.own_bytes;
    for (const protocol::SharedBuffer& buffer : fetched_.footprint.buffers) {
      const auto pin = memory_.pins_.find(buffer.get());
      if (--pin->second > 0) continue;
      memory_.pins_.erase(pin);
      memory_.borrowed_ -= buffer->capacity();
    }
  }

 private:
  QueueMemory& memory_;
  Fetched fetched_;
};

class QueueMemory::Copy {
 public:
  Copy(QueueMemory& memory, std::span<const RecordView> records) : memory_(memory), records_(records) {
    memory_.copied_ += static_cast<std::size_t>(records_.size_in_bytes());
  }
  ~Copy() { memory_.copied_ -= static_cast<std::size_t>(records_.size_in_bytes()); }

  const CopiedRecords& records() const { return records_; }

 private:
  QueueMemory& memory_;
  CopiedRecords records_;
};

std::shared_ptr<const void> QueueMemory::borrow(const Fetched& fetched) {
  // A thread that keeps up copies nothing, however large its polls are.
  const bool is_only = borrowed_ == 0;
  auto loan = std::make_shared<const Loan>(*this, fetched);
  if (!is_only && borrowed_ > limit_ / 2) return nullptr;
  return loan;
}

std::shared_ptr<const CopiedRecords> QueueMemory::copy(std::span<const RecordView> records) {
  const auto counted = std::make_shared<const Copy>(*this, records);
  return {counted, &counted->records()};
}

bool QueueMemory::needs_cut() {
  copied_after_cut_ = std::min(copied_after_cut_, copied_);
  return copied_ > limit_ / 2 && copied_ - copied_after_cut_ > limit_ / 4;
}

}  // namespace weir::streams
