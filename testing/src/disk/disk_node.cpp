#include "testing/src/disk/disk_node.hpp"

#include <utility>

namespace weir::testing {

client::FileStatus DiskNode::status() const {
  client::FileStatus found = status_;
  found.size = now_.bytes.size();
  found.written_at = now_.written_at;
  return found;
}

void DiskNode::write(std::size_t size, std::string appended, Timestamp time) {
  make({.time = time, .size = size, .appended = std::move(appended)});
}

void DiskNode::relink(std::string removed, std::string added, Pointer node, Timestamp time) {
  make({.time = time, .removed = std::move(removed), .added = std::move(added), .node = std::move(node)});
}

void DiskNode::make(Change change) {
  change.apply_to(now_);
  unsynced_.push_back(std::move(change));
}

void DiskNode::Change::apply_to(Contents& contents) const {
  contents.written_at = time;
  contents.bytes.resize(size);
  contents.bytes += appended;
  contents.entries.erase(removed);
  if (node) contents.entries[added] = node;
}

void DiskNode::sync() {
  for (const Change& change : unsynced_) change.apply_to(synced_);
  unsynced_.clear();
}

// The standard fixes the engine's numbers, but not what its distributions make of them.
bool DiskNode::lose_power(Kept kept, std::mt19937_64& random) {
  bool has_changed = false;
  if (!unsynced_.empty()) {
    const Kept own = kept == Kept::some ? static_cast<Kept>(random() % 3) : kept;
    if (own == Kept::nothing) unsynced_.clear();
    if (own == Kept::some) {
      unsynced_.resize(1 + random() % unsynced_.size());
      std::string& torn = unsynced_.back().appended;
      torn.resize(random() % (torn.size() + 1));
    }
    sync();
    has_changed = now_.bytes != synced_.bytes || now_.entries != synced_.entries;
    now_ = synced_;
  }
  for (const auto& [name, node] : now_.entries) has_changed |= node->lose_power(kept, random);
  return has_changed;
}

DiskNode::Pointer DiskNode::copy(Copies& copies) const {
  Pointer& twin = copies[status_.id.inode];
  if (twin) return twin;
  twin = std::make_shared<DiskNode>(status_);
  twin->now_ = now_;
  twin->is_locked = is_locked;
  for (auto& [name, node] : twin->now_.entries) node = node->copy(copies);
  return twin;
}

}  // namespace weir::testing
