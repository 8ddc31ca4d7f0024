#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <weir/error.hpp>
#include <weir/streams/detail/store/byte_store.hpp>

#include "streams/src/storage/write_buffer.hpp"

namespace weir::streams {

/// Where one store's committed bytes are saved. One thread at a time may change it. Failures are thrown.
class Engine {
 public:
  virtual ~Engine() = default;

  /// Any number of readers may be at work at once. One need not see what is written after it was opened.
  virtual std::unique_ptr<detail::ByteReader> open_reader() = 0;
  /// Whether writes are put off and gathered. Other threads then go on reading during `write()` and `erase_before()`.
  virtual bool writes_behind() const = 0;

  /// What the last write was given, or nothing for an empty store. Call it before any write.
  virtual std::optional<std::string> load_checkpoint() = 0;
  /// Saves all or nothing. The entries are in key order. A loss of power may undo the latest writes.
  virtual void write(std::span<const WriteBuffer::Entry* const> entries, std::string_view checkpoint) = 0;
  /// Frees the space of all keys below this one.
  virtual void erase_before(std::string_view key) = 0;
  /// Erases all keys and the checkpoint, so that not even a loss of power brings them back. The changelog history is
  /// about to say that the store was empty, and with that it would vouch for keys whose deletes are gone.
  virtual void clear() = 0;
  /// Makes the writes so far outlast a loss of power. Only a store that moves between Weir's own engines needs it.
  virtual void sync() {}

  /// Set for good once any thread has found the bytes damaged. Thread-safe.
  virtual std::optional<Error> damage() const { return std::nullopt; }
};

/// The error for damage that a rebuild from the changelogs mends.
inline Error state_damage(std::string what, const std::string& how) {
  return {ErrorCode::state_damaged, what.append(" is damaged: ").append(how)};
}

/// The error for what the disk has refused, such as a write when it is full.
inline Error state_failure(const std::filesystem::path& path, const std::string& action, const std::string& how) {
  return {ErrorCode::system_error, "cannot " + action + " the state in " + path.string() + ": " + how};
}

/// Whether the cure is to drop the uncommitted work, close the tasks and open them again.
inline bool is_state_damage(const Error& error) { return error.code() == ErrorCode::state_damaged; }

}  // namespace weir::streams
