#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <span>

#include "streams/src/base/copied_records.hpp"
#include "streams/src/ports/clients.hpp"

namespace weir::streams {

/// The memory that the record queues of one thread share. It must outlive them.
///
/// Half is for the polls that they borrow from, each with all the buffers that it pins. Records that come beyond that
/// are copied, into the other half. An input is paused while it has more than its share, but one poll can overrun a
/// share by far, on each of thousands of inputs. So when the copies outgrow their half, the queues drop what is beyond
/// their shares, to fetch it again. No queue gives up its head, so no task's order or progress depends on any of this.
class QueueMemory {
 public:
  explicit QueueMemory(std::size_t limit) : limit_(limit) {}
  QueueMemory(const QueueMemory&) = delete;
  QueueMemory& operator=(const QueueMemory&) = delete;

  void set_input_count(std::size_t count) { share_ = limit_ / 4 / std::max<std::size_t>(count, 1); }
  /// Of each input.
  std::size_t share() const { return share_; }

  /// The result keeps the poll valid, and counts until it is gone. It is null if there is no room.
  std::shared_ptr<const void> borrow(const Fetched& fetched);
  /// The copy counts until it is gone.
  std::shared_ptr<const CopiedRecords> copy(std::span<const RecordView> records);

  /// Whether the queues must be cut down to their shares. Call `note_cut()` after that.
  bool needs_cut();
  void note_cut() { copied_after_cut_ = copied_; }

 private:
  class Loan;
  class Copy;

  std::size_t limit_;
  std::size_t share_ = limit_ / 4;
  std::size_t borrowed_ = 0;
  std::size_t copied_ = 0;
  /// The least since the last cut. The heads alone may be more than the limit.
  std::size_t copied_after_cut_ = 0;
  /// How often the loans list each buffer.
  std::map<const protocol::Buffer*, int> pins_;
};

}  // namespace weir::streams
