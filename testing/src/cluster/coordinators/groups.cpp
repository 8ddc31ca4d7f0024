#include "testing/src/cluster/coordinators/groups.hpp"

#include <iterator>

namespace weir::testing::model {

Group* Groups::find(const std::string& id) {
  const auto found = groups_.find(id);
  return found == groups_.end() ? nullptr : &found->second;
}

ClassicGroup* Groups::find_classic(const std::string& id) {
  const Group* group = find(id);
  return group == nullptr ? nullptr : group->classic.get();
}

ConsumerGroup* Groups::find_consumer(const std::string& id) {
  const Group* group = find(id);
  return group == nullptr ? nullptr : group->consumer.get();
}

Group* Groups::open(const std::string& id) {
  const auto [entry, is_new] = groups_.try_emplace(id);
  Group& group = entry->second;
  if (!is_new && !group.is_empty()) return nullptr;
  group.home = &controller_.home_of(Coordinator::group, id);
  group.classic.reset();
  group.consumer.reset();
  return &group;
}

ClassicGroup* Groups::open_classic(const std::string& id) {
  if (ClassicGroup* existing = find_classic(id)) return existing;
  Group* group = open(id);
  if (group == nullptr) return nullptr;
  group->classic = std::make_unique<ClassicGroup>(context_);
  return group->classic.get();
}

ConsumerGroup* Groups::open_consumer(const std::string& id) {
  if (ConsumerGroup* existing = find_consumer(id)) return existing;
  Group* group = open(id);
  if (group == nullptr) return nullptr;
  group->consumer = std::make_unique<ConsumerGroup>(context_, controller_);
  return group->consumer.get();
}

ErrorCode Groups::remove(const std::string& id) {
  const Group* group = find(id);
  if (group == nullptr) return ErrorCode::group_id_not_found;
  if (!group->is_empty()) return ErrorCode::non_empty_group;
  groups_.erase(id);
  return ErrorCode::none;
}

ErrorCode Groups::commit(const std::string& id, const Committer& committer, std::span<const NewOffset> offsets) {
  if (!groups_.contains(id)) {
    if (committer.generation >= 0) {
      return committer.knows_epochs ? ErrorCode::group_id_not_found : ErrorCode::illegal_generation;
    }
    open_classic(id);
  }
  Group& group = groups_.at(id);
  const ErrorCode error =
      group.classic ? group.classic->admit_commit(committer) : group.consumer->admit_commit(committer, offsets);
  if (error != ErrorCode::none) return error;

  for (const NewOffset& offset : offsets) {
    if (std::ssize(offset.value.metadata) > context_.settings.offset_metadata_max_bytes) {
      *offset.outcome = ErrorCode::offset_metadata_too_large;
    } else {
      group.offsets.commit(offset, committer.producer_id);
    }
  }
  if (committer.producer_id) pending_[{*committer.producer_id, group.home->name().partition}].insert(id);
  return ErrorCode::none;
}

void Groups::end_transaction(const Partition& home, std::int64_t producer_id, bool commits) {
  const auto pending = pending_.extract({producer_id, home.name().partition});
  if (!pending) return;
  for (const std::string& id : pending.mapped()) {
    if (Group* group = find(id)) group->offsets.end_transaction(producer_id, commits);
  }
}

void Groups::forget_topic(const std::string& topic) {
  for (auto& [id, group] : groups_) group.offsets.forget_topic(topic);
}

void Groups::move(const Partition& home) {
  const auto reload = [&](auto& members) {
    members.unload();
    if (home.leader() != no_node) members.load(home.loaded_at());
  };
  for (auto& [id, group] : groups_) {
    if (group.home == &home) group.classic ? reload(*group.classic) : reload(*group.consumer);
  }
}

}  // namespace weir::testing::model
