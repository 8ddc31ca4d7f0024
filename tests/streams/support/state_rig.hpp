#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <weir/streams/custom_store.hpp>

#include "streams/src/state/state_registry.hpp"
#include "streams/src/state/uncommitted_store.hpp"
#include "streams/src/topology/plan.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {

using Contents = std::map<std::string, std::string>;

/// A state directory that instance after instance may open, and the warnings that they log.
class StateRig {
 public:
  Result<std::unique_ptr<streams::LocalStorage>> open_storage();
  /// Closes the registry that is open, if any, and opens another.
  streams::StateRegistry& restart();
  /// A lease from the open registry, with these stores open.
  streams::StateLease lease(const std::vector<streams::PlannedStore>& stores, streams::TaskId task = {});

  client::Logger log();
  std::string warnings() const;
  std::filesystem::path slot(int number = 0) const;
  /// Those in the first slot whose names end like this.
  std::vector<std::filesystem::path> files(const std::string& suffix = "") const;
  std::uintmax_t table_bytes() const;
  /// The files of the first slot's logs, in the order of their names.
  std::vector<std::filesystem::path> log_files() const;
  std::uintmax_t log_bytes() const;

  TemporaryDirectory directory;
  std::int64_t memory = 64 << 20;

 private:
  mutable std::mutex mutex_;
  std::string warnings_;

 public:
  // Last, because it logs and writes as it closes.
  std::optional<streams::StateRegistry> registry;
};

streams::PlannedStore store_named(std::string name, streams::Storage storage = streams::Storage::rocksdb(),
                                  detail::StoreLayout layout = {});

/// A user's store over a map that outlives it.
struct MapStorage {
  Contents entries{};
  std::optional<std::string> checkpoint{};

  streams::Storage storage();
};

/// Sorts as the number does.
std::string key_of(std::int64_t number);
/// "key_of(n)" to `value` for `count` numbers from `first`.
Contents numbered(std::int64_t first, std::int64_t count, const std::string& value = "v");
void commit(streams::CommittedStore& store, const Contents& writes, std::int64_t changelog_offset);
Contents contents_of(const streams::CommittedStore& store);

}  // namespace weir::test
