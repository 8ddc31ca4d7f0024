#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include <weir/error.hpp>

#include "client/src/endpoint.hpp"
#include "consumer/src/fetch/aborted_transactions.hpp"
#include "protocol/src/buffer.hpp"

// What the network thread's Fetcher and the application's thread tell each other.
//
// The application's thread owns the positions. The Fetcher runs ahead of them, and each such run has an id. A seek, a
// reset or a revocation ends the run, and whatever still carries its id is dropped, wherever it is.

namespace weir::consumer {

using RunId = std::uint64_t;

struct FetchPosition {
  std::int64_t offset = 0;
  /// Of the batch before `offset`, or -1.
  std::int32_t leader_epoch = -1;
  /// Zero until known. An offset means nothing in a topic that has been created again.
  Uuid topic_id{};

  friend bool operator==(const FetchPosition&, const FetchPosition&) = default;
};

/// What the Fetcher is to do about one partition from now on.
struct FetchTarget {
  TopicPartition partition{};
  RunId run = 0;
  /// Where a new run starts. Empty means that the partition is not to be fetched.
  std::optional<FetchPosition> position{};
  bool paused = false;
  /// Whether the run starts after a pause, because the one before ended in an error.
  bool after_error = false;
};

struct FetchUpdate {
  struct Drained {
    TopicPartition partition{};
    RunId run = 0;
  };

  std::vector<FetchTarget> targets{};
  /// One for each completed fetch with `ends_answer` that has left the FIFO.
  std::vector<Drained> drained{};
  std::int64_t released_bytes = 0;

  bool empty() const { return targets.empty() && drained.empty() && released_bytes == 0; }
};

/// Ends all runs, as the consumer is closing.
struct CloseSessions {
  /// Runs once the brokers that can be reached have answered.
  std::function<void()> done;
};

/// One partition's answer to one Fetch, or as much of it as is decided.
struct CompletedFetch {
  TopicPartition partition{};
  RunId run = 0;
  client::NodeId broker = client::no_node;
  Uuid topic_id{};
  /// The high watermark or, under `read_committed`, the last stable offset.
  std::optional<std::int64_t> end_offset{};
  /// Owns the records' bytes. Null if there are none.
  protocol::SharedBuffer frame{};
  /// Whole batches, of which only the markers have been checked.
  std::string_view records{};
  std::vector<AbortedSpan> aborted{};
  /// Whether these are the last records that one answer has let through. Earlier ones were held for a marker in it.
  bool ends_answer = false;
  /// Ends the run. `log_truncated` carries the offset at which the log diverges.
  std::optional<Error> error{};
};

/// All that one Fetch brought.
struct FetchResult {
  std::vector<CompletedFetch> partitions{};
  /// Of their frames. They count against the memory limit until they are released.
  std::int64_t charged_bytes = 0;
};

}  // namespace weir::consumer
