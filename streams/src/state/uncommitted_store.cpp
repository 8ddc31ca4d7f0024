#include "streams/src/state/uncommitted_store.hpp"

#include <utility>

#include "protocol/src/invariant.hpp"

namespace weir::streams {

void UncommittedStore::seal() {
  invariant(!is_sealed(), "a store has one commit under way at most");
  std::swap(open_, sealed_);
  open_->below = sealed_;
}

void UncommittedStore::promote(std::int64_t changelog_offset) {
  invariant(is_sealed(), "a store promotes only what it has sealed");
  committed_.commit(sealed_->writes, changelog_offset);
  drop_sealed();
}

void UncommittedStore::commit(std::int64_t changelog_offset) {
  seal();
  promote(changelog_offset);
}

void UncommittedStore::commit(std::vector<std::int64_t> partition_offsets) {
  seal();
  committed_.commit(sealed_->writes, std::move(partition_offsets));
  drop_sealed();
}

void UncommittedStore::drop_sealed() {
  sealed_->write_count = 0;
  sealed_->writes.clear();
  sealed_->overlay.forget();
  open_->below = &committed_;
  // So a store that takes no writes during its commits keeps the memory of one buffer, not of two.
  if (open_->writes.empty()) std::swap(open_, sealed_);
}

}  // namespace weir::streams
