#include "streams/src/state/uncommitted_store.hpp"

#include <utility>

namespace weir::streams {

void UncommittedStore::commit(std::int64_t changelog_offset) {
  committed_.commit(writes_, changelog_offset);
  clear();
}

void UncommittedStore::commit(std::vector<std::int64_t> partition_offsets) {
  committed_.commit(writes_, std::move(partition_offsets));
  clear();
}

void UncommittedStore::clear() {
  write_count_ = 0;
  writes_.clear();
  overlay_.forget();
}

}  // namespace weir::streams
