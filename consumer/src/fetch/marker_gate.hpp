#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <weir/consumer_config.hpp>

#include "consumer/src/fetch/held_frame.hpp"
#include "consumer/src/fetch/messages.hpp"
#include "consumer/src/fetch/transaction_ledger.hpp"
#include "protocol/src/records/batch_reader.hpp"

namespace weir::consumer {

/// Stands between one partition's answers and the FIFO. Under `read_committed` it lets a batch through only once every
/// transaction that began before or with it is decided.
///
///        released          kept             scanned
///     ------|--- held here ---|--- dropped ---|------>  offsets
///
/// The three are mostly one. Batches that there is no room to hold are still scanned for markers, and fetched again.
class MarkerGate {
 public:
  /// Whole batches that may go to the FIFO.
  struct Passed {
    protocol::SharedBuffer frame;
    std::string_view records;
    std::vector<AbortedSpan> aborted;
  };

  /// A place between two batches.
  struct Cursor {
    std::int64_t offset = 0;
    /// Of the batch before it, or -1.
    std::int32_t leader_epoch = -1;
  };

  MarkerGate(Cursor start, IsolationLevel level);

  const Cursor& released() const { return released_; }
  const Cursor& next_to_fetch() const { return looks_ahead_for_ ? scanned_ : kept_; }
  std::int64_t scanned_offset() const { return scanned_.offset; }
  /// Where the transaction starts that holds everything after it back.
  std::optional<std::int64_t> undecided() const { return undecided_; }
  /// Whether it knows of batches that it would have to fetch again.
  bool has_dropped() const { return scanned_.offset > kept_.offset; }

  /// Takes the answer to a fetch from `asked_offset`, which `next_to_fetch()` once gave. It reads only headers and
  /// markers; if a header lies, the application's thread finds out by the checksum.
  /// At bad data it fails with that offset, having taken the batches before it.
  Result<void> take(const protocol::FetchResponse::Partition& answer, std::int64_t asked_offset,
                    const std::shared_ptr<const HeldFrame>& frame, protocol::BatchReader& marker_reader);

  /// What has been decided since the last call, in order.
  std::vector<Passed> release();

  /// What the held batches would cost in frames of their own.
  std::int64_t held_cost() const;
  /// Moves them to such frames, which count towards `total`.
  void copy_out(std::int64_t& total);
  /// Lets go of them, to fetch them again.
  void drop();

  /// Forgets all beyond `released()`, for when the log may have changed there.
  void start_over();
  void forget_epoch() { released_.leader_epoch = kept_.leader_epoch = scanned_.leader_epoch = -1; }

 private:
  struct Held {
    std::shared_ptr<const HeldFrame> frame;
    std::string_view records;
    Cursor end;
  };

  /// Moves `records` and `end` over the whole batches.
  Result<void> scan(std::string_view& records, Cursor& end, protocol::BatchReader& marker_reader);
  /// Takes the batches before the undecided one off the front of `held`.
  Held split_decided(Held& held) const;

  bool reads_committed_;
  Cursor released_;
  Cursor kept_;
  Cursor scanned_;
  std::list<Held> held_;
  TransactionLedger ledger_;
  std::optional<std::int64_t> undecided_;
  /// The start of the transaction whose marker is being looked for, without keeping what lies before it.
  std::optional<std::int64_t> looks_ahead_for_;
  /// Whether the latest answer let nothing through.
  bool is_stuck_ = false;
};

}  // namespace weir::consumer
