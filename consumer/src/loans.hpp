#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include <weir/topic_partition.hpp>

#include "client/src/host/thread.hpp"
#include "consumer/src/fetch/messages.hpp"

namespace weir::consumer {

/// A stretch of one partition that the application has been given and has not finished.
struct Unfinished {
  /// The name of one `AssignedPartition`. A partition that is revoked and assigned again gets another.
  std::shared_ptr<const TopicPartition> partition{};
  FetchPosition start{};
  std::int64_t end = 0;
  /// Whether the application has sought back to it, so that it will be read again however this copy ends.
  bool is_read_again = false;
};

/// Knows which `Records` are alive, and which an exception has destroyed. Thread-safe. A loan takes the lock once at
/// each end, and allocates nothing in steady state.
class Loans {
  struct Entry {
    std::vector<Unfinished> stretches;
    client::ThreadId lender = nullptr;
    /// Those that were under way at the poll, as they are for a poll inside a destructor.
    int exceptions = 0;
  };
  using Entries = std::list<Entry>;

 public:
  /// Lives as long as one `Records`, which may be longer than the consumer.
  class Loan {
   public:
    Loan(std::shared_ptr<Loans> loans, const std::vector<Unfinished>& stretches);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

   private:
    std::shared_ptr<Loans> loans_;
    Entries::iterator entry_;
  };

  /// Of the `Records` that are alive, and of those that were abandoned and have not been taken yet.
  std::vector<Unfinished> unfinished() const;
  /// Of the `Records` that exceptions have destroyed since the last call. Takes no lock if there are none.
  std::vector<Unfinished> take_abandoned();
  /// Sets `is_read_again` on the partition's living stretches that end beyond `offset`.
  void note_seek(const TopicPartition* partition, std::int64_t offset);

 private:
  static void append(const Entries& entries, std::vector<Unfinished>& stretches);

  mutable std::mutex mutex_;
  Entries alive_;
  Entries abandoned_;
  Entries spare_;
  std::atomic<bool> has_abandoned_ = false;
};

}  // namespace weir::consumer
