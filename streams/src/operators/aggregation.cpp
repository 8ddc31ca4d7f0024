#include <utility>

#include <fmt/core.h>

#include <weir/streams/detail/operators/aggregation.hpp>
#include <weir/streams/detail/operators/table_aggregation.hpp>
#include <weir/streams/detail/operators/window_aggregation.hpp>

namespace weir::detail {
namespace {

template <class AnyGrouping>
const std::string& topic_base(const AnyGrouping& grouping, const TableState& table) {
  return grouping.name.empty() ? table.store.value().name : grouping.name;
}

}  // namespace

void add_aggregation(Draft& draft, const Grouping& grouping, Step step, Operator input) {
  step.parents = {grouping.node};
  step.needs = Needs::every_update;
  if (grouping.repartition) {
    const RepartitionNames names = draft.name_repartition(topic_base(grouping, *step.table));
    step.parents = {draft.add_repartition(grouping.node, names, *grouping.repartition, Reuse::postponed)};
  }
  draft.add(std::move(step), std::move(input));
}

std::string add_cogroup(Draft& draft, const std::vector<CogroupInput>& inputs, std::vector<Operator> operators,
                        const Step& step, Operator merge) {
  std::vector<std::string> parents;
  for (const auto& [grouping, source] : inputs) {
    if (grouping.repartition) {
      const RepartitionNames names = draft.name_repartition(topic_base(grouping, *step.table));
      if (source->empty())
        *source = draft.add_repartition(grouping.node, names, *grouping.repartition, Reuse::in_place);
    }
    parents.push_back(grouping.repartition ? *source : grouping.node);
  }
  draft.copartition(parents);

  std::vector<std::string> aggregates;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    Step input = step;
    input.name = draft.name("COGROUPKSTREAM-AGGREGATE-", step.name, fmt::format("-cogroup-agg-{}", i));
    input.parents = {parents[i]};
    input.needs = Needs::every_update;
    aggregates.push_back(draft.add(std::move(input), std::move(operators[i])));
  }
  return draft.add({draft.name("COGROUPKSTREAM-MERGE-", step.name, "-cogroup-merge"), std::move(aggregates)},
                   std::move(merge));
}

std::string LateRecordsSource::add_to(Draft& draft) const {
  if (!aggregation.empty()) return draft.late_records_of(aggregation, outlet);
  draft.fail("late_records() must be called after count(), reduce() or aggregate() on the same windowed stream");
  return {};
}

std::string add_table_aggregation(Draft& draft, const TableGrouping& grouping, std::string_view prefix,
                                  const std::string& name, std::shared_ptr<TableState> table, Operator aggregate) {
  const RepartitionNames names{.topic = topic_base(grouping, *table) + "-repartition",
                               .sink = draft.name("KSTREAM-SINK-", name, "-sink"),
                               .source = draft.name("KSTREAM-SOURCE-", name, "-source")};
  Step step{.name = draft.name(prefix, name), .table = std::move(table)};
  step.parents = {draft.add_repartition(grouping.node, names, grouping.repartition, Reuse::postponed)};
  return draft.add(std::move(step), std::move(aggregate));
}

}  // namespace weir::detail
