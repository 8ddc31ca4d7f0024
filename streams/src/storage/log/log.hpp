#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/src/prefetch.hpp"
#include "streams/src/storage/log/log_files.hpp"
#include "streams/src/storage/log/log_pages.hpp"
#include "streams/src/storage/log/log_record.hpp"

namespace weir::streams {

/// Records that are added at the end and given up at the beginning. The latest are in memory, and the saved ones are
/// on disk. Each save ends with a note, its seal, and a log that is opened again ends with its last whole seal.
///
/// It belongs to one thread. Others may use the const functions while that one changes nothing. Failures are thrown.
class Log {
 public:
  struct Found {
    Address address = 0;
    LogRecord record{};
  };

  /// Records that follow on from each other, and the bytes that they lie in.
  struct Stretch {
    std::vector<Found> records{};
    Address end = 0;
    std::string bytes{};
  };

  struct Seal {
    std::string note{};
    Address end = 0;
  };

  Log(std::filesystem::path folder, std::shared_ptr<LogSpace> space)
      : space_(std::move(space)), pages_(pages_from(0)), files_(std::move(folder), space_) {}

  /// Finds the last seal and changes nothing. Empty if nothing has been saved. Call one of these two first, and once.
  std::optional<Seal> inspect();
  /// The same, but it cuts off what follows.
  std::optional<Seal> open();
  /// Says where the log that was opened begins, as its seal has it. The files must have all from there on.
  void begin_at(Address address);
  /// Reads the bytes from there on into memory, which must have none yet.
  void warm(Address from);

  Address begin() const { return begin_; }
  Address end() const { return pages_.end(); }
  Address address_of(Place place) const {
    return begin_ + Address{static_cast<Place>(place - LogRecord::place_of(begin_))} * LogRecord::alignment;
  }

  /// It lies in the log or in `buffer`, and lasts until either changes.
  LogRecord read(Address address, std::string& buffer) const {
    if (is_in_memory(address)) [[likely]] {
      const std::span<const char> rest = pages_.from(address);
      const std::size_t available = std::min<std::size_t>(rest.size(), end() - address);
      if (available >= LogRecord::header_size && available >= LogRecord::size_at(rest.data())) {
        return LogRecord::at(rest.data());
      }
    }
    return read_copy(address, buffer);
  }
  void prefetch(Address address) const {
    if (!is_in_memory(address)) return;
    const char* const bytes = pages_.from(address).data();
    protocol::prefetch(bytes);
    protocol::prefetch(bytes + LogRecord::header_size + 16);
  }
  /// Some records from there on, and at least one. The address must be a record's.
  void read_stretch(Address from, Stretch& stretch) const;

  Address append(const LogRecord& record);
  /// Says that no record before it is needed. Their files go once a later seal is safe.
  void give_up_before(Address address);

  /// Seals the log and has it saved in the background. Files grow to about `file_size`.
  void save(std::string_view note, std::size_t file_size);
  std::size_t unsealed_bytes() const { return end() - files_.queued(); }
  bool could_delete_files() const { return files_.would_delete(begin_); }

  std::size_t memory() const { return pages_.bytes(); }
  /// Frees the oldest of the saved bytes, about that many, and all that were given up.
  void free_memory(std::size_t bytes);

  /// See `LogFiles::clear()`.
  void clear();

  LogFiles& files() { return files_; }
  const LogFiles& files() const { return files_; }

 private:
  LogPages pages_from(Address start) const { return {space_->services().pages, start}; }
  bool is_in_memory(Address address) const { return address >= pages_.begin() && address < end(); }
  LogRecord read_copy(Address address, std::string& buffer) const;
  void copy(Address from, std::span<char> into) const;
  /// Stops at `limit`, or before a record that is torn or damaged.
  void read_intact(Address from, Address limit, Stretch& stretch) const;
  std::optional<Seal> last_seal_in(LogFiles::Extent file, bool is_last) const;

  std::shared_ptr<LogSpace> space_;
  Address begin_ = 0;
  /// The files that were found have no gap after it.
  Address unbroken_from_ = 0;
  /// How many bytes a read from disk asks for at first.
  std::size_t usual_size_ = 256;
  LogPages pages_;
  /// After the pages, which it may still be saving when it ends.
  LogFiles files_;
};

}  // namespace weir::streams
