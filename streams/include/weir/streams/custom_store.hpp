#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <weir/record.hpp>
#include <weir/task_assignor.hpp>

namespace weir::streams {

/// Which store a `Storage::custom()` supplier is asked to open.
struct StoreLocation {
  std::string name{};
  TaskId task{};
  /// For this store's files, if it has any. It exists, lies under `state.dir`, and is deleted with the task's state.
  std::filesystem::path directory{};
};

/// Your own home for the committed entries of one store of one task: a map from bytes to bytes, whose keys sort as
/// unsigned bytes. Weir adds serdes, timestamps, windows, the cache, the changelog and transactions on top, so it suits
/// every kind of store. Keys and values are in a form of Weir's own. Instances must not share one.
///
/// Calls come from several threads. The const ones may overlap each other, and the others overlap nothing. Throw to
/// report a failure: it ends the stream thread like an exception from a processor.
class CustomStore {
 public:
  struct Entry {
    std::string key{};
    std::string value{};
  };

  /// Its bytes are valid during the call.
  struct Write {
    std::string_view key{};
    /// Null deletes.
    NullableBytes value{};
  };

  virtual ~CustomStore() = default;

  virtual std::optional<std::string> get(std::string_view key) const = 0;
  /// The entry with the lowest key that is not below `key`.
  virtual std::optional<Entry> first_from(std::string_view key) const = 0;
  /// The entry with the highest key that is below `key`, or the highest of all if there is no `key`.
  virtual std::optional<Entry> last_before(std::optional<std::string_view> key) const = 0;

  /// Applies a commit or a restored batch. The keys are distinct and in order. `checkpoint` is a few bytes that hold
  /// the changelog offset. Keep it with the writes, all or nothing: a crash may lose the latest calls, but only whole.
  virtual void write(std::span<const Write> writes, std::string_view checkpoint) = 0;
  /// From the latest write that the store still holds, if any. Weir restores only what came after it.
  virtual std::optional<std::string> checkpoint() const = 0;

  /// Erases all keys below `key`. They belong to expired windows.
  virtual void erase_before(std::string_view key) = 0;
  /// Erases the checkpoint and all keys, in that order or at once. A loss of power must not undo it.
  virtual void clear() = 0;
};

}  // namespace weir::streams
