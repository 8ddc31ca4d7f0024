#include <weir/streams/detail/operators/table_join.hpp>

namespace weir::detail {

std::string add_table_join(Draft& draft, const TableJoinSpec& join, const std::shared_ptr<TableState>& result,
                           Operator merge) {
  const std::string& name = join.name;
  const TableJoinSpec::Input& left = join.left;
  const TableJoinSpec::Input& right = join.right;
  std::string merge_name = draft.name("KTABLE-MERGE-", name);
  draft.copartition({left.node, right.node});
  // Only the old value tells whether a row without a partner had a result.
  if (is_preserved(join.kind, JoinSide::left)) left.state->enable_old_values();
  if (is_preserved(join.kind, JoinSide::right)) right.state->enable_old_values();

  const auto sides = std::make_shared<TableState>();
  result->enable_upstream = [sides, left = left.state, right = right.state, has_store = result->materialized](bool) {
    left->enable_old_values();
    right->enable_old_values();
    sides->old_values = !has_store;
    return true;
  };
  auto left_name = draft.add({draft.name("KTABLE-JOINTHIS-", name, "-join-this"), {left.node}, right.stores, sides},
                             left.join_changes);
  auto right_name = draft.add({draft.name("KTABLE-JOINOTHER-", name, "-join-other"), {right.node}, left.stores, sides},
                              right.join_changes);
  return draft.add({std::move(merge_name), {std::move(left_name), std::move(right_name)}, {}, result},
                   std::move(merge));
}

}  // namespace weir::detail
