#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "avro/src/codec/logical.hpp"
#include "avro/src/codec/match.hpp"
#include "avro/src/codec/plan.hpp"

namespace weir::avro::detail {
namespace {

/// Two schemas can pair each type of one with many of the other.
constexpr std::size_t most_steps = 500'000;
constexpr std::size_t comparisons_per_step = 64;

/// Whether a member can hold the values of a type, without looking into fields or elements.
bool can_hold(const BoundType& type, const Node& node) {
  if (type.logical != LogicalType::none && type.logical != node.logical) return false;
  switch (type.shape) {
    case Shape::null:
      return node.type == Type::null;
    case Shape::boolean:
      return node.type == Type::boolean;
    case Shape::integer:
      return node.is_integer();
    case Shape::real:
      return node.type == (type.size == sizeof(float) ? Type::float32 : Type::float64);
    case Shape::string:
    case Shape::bytes:
      return node.type == Type::string || node.type == Type::bytes || node.type == Type::fixed;
    case Shape::fixed:
      return node.type == Type::fixed && node.size == type.size;
    case Shape::decimal:
      return node.precision == type.precision && node.scale == type.scale;
    case Shape::enumeration:
      return node.type == Type::enumeration;
    case Shape::array:
      return node.type == Type::array;
    case Shape::map:
      return node.type == Type::map;
    case Shape::record:
      return node.type == Type::record;
    case Shape::choice:
      return node.type == Type::union_of && node.branches.size() == type.alternatives.size();
    case Shape::uuid:
    case Shape::box:
    case Shape::value:
      break;
  }
  return true;
}

/// What a `Value` keeps a type in. A record is a row of values.
const BoundType& storage_of(const Node& node) {
  if (node.type == Type::null) return bound_type<std::monostate>();
  if (node.type == Type::boolean) return bound_type<bool>();
  if (node.is_integer()) return bound_type<std::int64_t>();
  if (node.is_real()) return bound_type<double>();
  if (node.type == Type::array) return bound_type<std::vector<Value>>();
  if (node.type == Type::map) return bound_type<Value::Map>();
  return node.type == Type::record ? bound_type<Value>() : bound_type<std::string>();
}

/// Null goes with null, wherever it stands, and the others go in their order.
std::optional<std::size_t> alternative_for(const BoundType& choice, const Node& node, std::size_t branch) {
  const auto is_null = [](const Alternative& each) { return each.type().shape == Shape::null; };
  const auto null_alternative =
      static_cast<std::size_t>(std::ranges::find_if(choice.alternatives, is_null) - choice.alternatives.begin());
  const std::size_t null_branch = node.position_of("null").value_or(node.branches.size());
  if ((null_alternative == node.branches.size()) != (null_branch == node.branches.size())) return std::nullopt;
  if (branch == null_branch) return null_alternative;
  const std::size_t rank = branch - (branch > null_branch ? 1 : 0);
  return rank + (rank >= null_alternative ? 1 : 0);
}

Op scalar_op(const Node& from, const Node& to, const BoundType& type) {
  const bool is_same = from.type == to.type && !needs_conversion(from, to);
  if (to.type == Type::null) return Op::null;
  if (to.type == Type::boolean) return Op::boolean;
  if (to.is_integer()) {
    if (is_same && type.min == INT64_MIN && to.type == Type::int64) return Op::int64;
    return is_same && type.min == INT32_MIN && to.type == Type::int32 ? Op::int32 : Op::integer;
  }
  if (to.is_real()) {
    if (is_same && to.type == Type::float64) return Op::float64;
    return is_same && type.size == sizeof(float) ? Op::float32 : Op::real;
  }
  return is_same && to.type == Type::string && type.shape == Shape::string ? Op::string : Op::blob;
}

/// Makes the steps of a plan. What does not resolve becomes a step that refuses, since it is an error only if a value
/// can reach it. Records wait in a queue, so neither cycles nor long chains of them recurse.
class Planner {
 public:
  Planner(Plan& plan, bool is_writing)
      : plan_(plan), is_writing_(is_writing), aliases_(is_writing ? Aliases::of_both : Aliases::of_target) {}

  void run(const BoundType& type) {
    plan_.root = resolve(Access::node(plan_.from), Access::node(plan_.to), type);
    while (!waiting_.empty()) {
      Step* const field = waiting_.back();
      waiting_.pop_back();
      place_ = field->field;
      Step step = resolve(*field->from, *field->to, *field->type);
      if (field->op == Op::constant) {
        field->next = keep({step});
      } else {
        step.offset = field->offset;
        step.field = field->field;
        *field = step;
      }
    }
    refuse_what_must_fail();
  }

 private:
  void spend(std::size_t steps) {
    spent_ += steps;
    if (spent_ > most_steps) fail(fmt::format("takes more than {} steps to resolve", most_steps));
  }

  Step* keep(std::vector<Step> steps) { return plan_.steps.emplace_back(std::move(steps)).data(); }

  Step refusal(std::string problem) {
    spend(problem.size() / sizeof(Step));
    return {.op = Op::refuse, .text = &plan_.texts.emplace_back(std::move(problem))};
  }

  Step mismatch(const Node& from, const Node& to) {
    return refusal(fmt::format(fmt::runtime(is_writing_ ? "is {}, which cannot be written as {}"
                                                        : "was written as {}, which cannot be read as {}"),
                               describe(from), describe(to)));
  }

  [[noreturn]] void refuse_binding(const Node& node, std::string_view problem) const {
    const std::string where = place_.empty() ? "" : fmt::format(" in the field {}", place_);
    throw Exception(
        Error(ErrorCode::invalid_argument, fmt::format("the C++ type for {}{} {}", describe(node), where, problem)));
  }

  const Alternative& alternative_of(const BoundType& type, const Node& node, std::size_t branch) const {
    const auto index = alternative_for(type, node, branch);
    if (!index) refuse_binding(node, "does not fit it");
    return type.alternatives[*index];
  }

  Step resolve(const Node& from, const Node& to, const BoundType& type) {
    spend(1 + (from.aliases.size() + to.aliases.size()) / comparisons_per_step);
    if (is_writing_ && type.shape == Shape::value) return {.op = Op::value, .to = &to};
    if (type.shape == Shape::box) {
      return {.op = is_writing_ ? Op::unbox : Op::select,
              .next = keep({resolve(from, to, type.element())}),
              .select = type.open,
              .memory = type.element().size,
              .type = &type};
    }
    const Node& bound = is_writing_ ? from : to;
    if (!can_hold(type, bound)) refuse_binding(bound, "does not fit it");
    if (from.type == Type::union_of) return from_union(from, to, type);
    if (to.type == Type::union_of) return to_union(from, to, type);
    if (!types_match(from, to, aliases_)) return mismatch(from, to);
    if (type.shape != Shape::value) return matched(from, to, type);
    return {.op = Op::value, .next = keep({matched(from, to, storage_of(to))}), .to = &to};
  }

  Step from_union(const Node& from, const Node& to, const BoundType& type) {
    std::vector<Step> steps(from.branches.size());
    for (std::size_t index = 0; index < steps.size(); ++index) {
      if (is_writing_) {
        const Alternative& alternative = alternative_of(type, from, index);
        steps[&alternative - type.alternatives.data()] = resolve(*from.branches[index], to, alternative.type());
      } else {
        steps[index] = resolve(*from.branches[index], to, type);
      }
    }
    const auto refuses = [](const Step& step) { return step.op == Op::refuse; };
    if (!steps.empty() && std::ranges::all_of(steps, refuses)) return mismatch(from, to);
    return {.op = Op::branch, .next = keep(std::move(steps)), .count = from.branches.size(), .type = &type};
  }

  Step to_union(const Node& from, const Node& to, const BoundType& type) {
    const auto same = to.position_of(from.full_name);
    if (!same || !types_match(from, *to.branches[*same], aliases_)) {
      std::size_t comparisons = 0;
      for (const Node* each : to.branches) comparisons += 1 + each->aliases.size() + from.aliases.size();
      spend(comparisons / comparisons_per_step);
    }
    const auto index = choose_branch(from, to, aliases_);
    if (!index) return mismatch(from, to);
    const Node& branch = *to.branches[*index];
    if (is_writing_) return {.op = Op::select, .next = keep({resolve(from, branch, type)}), .count = *index};
    if (type.shape == Shape::value) {
      Step step = resolve(from, branch, type);
      // So that the null can later be turned into another branch.
      if (branch.type == Type::null) step.to = &to;
      return step;
    }
    const Alternative& alternative = alternative_of(type, to, *index);
    return {.op = Op::select, .next = keep({resolve(from, branch, alternative.type())}), .select = alternative.select};
  }

  Step matched(const Node& from, const Node& to, const BoundType& type) {
    Step step{.type = &type, .from = &from, .to = &to};
    if (to.element) {
      step.op = to.type == Type::array ? Op::array : Op::map;
      step.next = keep({resolve(*from.element, *to.element, type.element())});
      step.memory = type.element().size;
      return step;
    }
    if (to.type != Type::record && to.type != Type::enumeration) {
      step.op = scalar_op(from, to, type);
      return step;
    }
    const auto [entry, is_new] = named_.try_emplace(std::tuple(&from, &to, &type));
    if (is_new) entry->second = to.type == Type::record ? record(step) : enumeration(step);
    return entry->second;
  }

  /// The entries of `listed` in the order in which `node` has their names.
  template <class Entry>
  std::vector<const Entry*> in_order_of(const Node& node, const std::vector<Entry>& listed) const {
    std::vector<const Entry*> ordered(node.positions.size());
    for (const Entry& entry : listed) {
      const auto position = node.position_of(entry.name);
      if (!position) refuse_binding(node, fmt::format("lists {}, which the schema lacks", entry.name));
      if (std::exchange(ordered[*position], &entry)) refuse_binding(node, fmt::format("lists {} twice", entry.name));
    }
    for (std::size_t index = 0; index < ordered.size(); ++index) {
      if (ordered[index]) continue;
      refuse_binding(node, "does not list " + (node.fields.empty() ? node.symbols[index] : node.fields[index].name));
    }
    return ordered;
  }

  Step enumeration(Step step) {
    const Node& from = *step.from;
    const Node& to = *step.to;
    spend(from.symbols.size() / 4);
    std::vector<const BoundSymbol*> bound;
    if (step.type->listing) bound = in_order_of(is_writing_ ? from : to, step.type->listing().symbols);
    std::vector<SymbolPair>& pairs = plan_.symbols.emplace_back(from.symbols.size());
    for (std::size_t index = 0; index < pairs.size(); ++index) {
      auto target = to.position_of(from.symbols[index]);
      // Writing the default instead would lose the symbol for good.
      if (!target && !is_writing_) target = to.default_symbol;
      const auto position = static_cast<std::int64_t>(target.value_or(0));
      if (is_writing_) {
        pairs[index] = {bound[index]->value, position, target.has_value()};
      } else if (target) {
        pairs[index] = {bound.empty() ? position : bound[*target]->value, static_cast<std::int64_t>(index), true};
      }
    }
    if (is_writing_)
      std::ranges::sort(pairs, {}, [](const SymbolPair& pair) { return std::pair(pair.member, pair.wire); });
    step.op = Op::symbol;
    step.symbols = pairs.data();
    step.count = pairs.size();
    return step;
  }

  Step record(Step step) {
    const Node& from = *step.from;
    const Node& to = *step.to;
    for (const Node* side : {&from, &to}) {
      for (const FieldNode& field : side->fields) spend(1 + field.aliases.size() / comparisons_per_step);
    }
    std::vector<const BoundMember*> members;
    if (step.type->listing) members = in_order_of(is_writing_ ? from : to, step.type->listing().members);
    const auto bind = [&](Step& field, std::size_t index) {
      field.offset = members.empty() ? index * sizeof(Value) : members[index]->offset;
      field.type = members.empty() ? step.type : members[index]->type;
    };

    // A reader goes through the source's fields and then the defaults, and a writer through the target's fields.
    std::vector<Step> steps;
    steps.reserve(from.fields.size());
    for (const FieldNode& field : from.fields)
      steps.push_back({.op = Op::skip, .from = field.type, .field = field.name});
    std::vector<Step> written;
    const auto sources = match_fields(from, to, aliases_);
    for (std::size_t index = 0; index < sources.size(); ++index) {
      const FieldNode& target = to.fields[index];
      Step field{.from = target.type, .to = target.type, .field = target.name};
      if (sources[index]) {
        field.from = from.fields[*sources[index]].type;
        bind(field, is_writing_ ? *sources[index] : index);
        steps[*sources[index]] = field;
      } else if (target.default_bytes) {
        field.op = Op::constant;
        field.text = &*target.default_bytes;
        if (!is_writing_) bind(steps.emplace_back(field), index);
      } else {
        return refusal(fmt::format("lacks the field {} of {}, which has no default", target.name, to.full_name));
      }
      if (is_writing_) written.push_back(field);
    }
    if (is_writing_) {
      if (const auto lost = std::ranges::find(steps, Op::skip, &Step::op); lost != steps.end()) {
        return refusal(fmt::format("has the field {}, which the schema's {} lacks", lost->field, to.full_name));
      }
      steps = std::move(written);
    }
    step.op = Op::record;
    step.count = steps.size();
    Step* const fields = keep(std::move(steps));
    for (std::size_t index = 0; index < step.count; ++index) {
      if (fields[index].type) waiting_.push_back(fields + index);
    }
    step.next = fields;
    return step;
  }

  /// Throws for the nearest refusal that is not behind a choice among branches.
  void refuse_what_must_fail() const {
    struct Visit {
      const Step* step;
      std::size_t parent;
    };
    std::vector<Visit> visits{{&plan_.root, 0}};
    absl::flat_hash_set<const Step*> seen;
    for (std::size_t index = 0; index < visits.size(); ++index) {
      const Step& step = *visits[index].step;
      if (step.op == Op::refuse) {
        Failure failure(*step.text);
        for (std::size_t at = index; at != 0; at = visits[at].parent) {
          failure.in_field(visits[at].step->field);
          if (const Op outer = visits[visits[at].parent].step->op; outer == Op::array || outer == Op::map) {
            failure.in_entry();
          }
        }
        throw Failure(std::move(failure));
      }
      if (step.op == Op::branch || !step.next || !seen.insert(step.next).second) continue;
      for (std::size_t child = 0; child < (step.op == Op::record ? step.count : 1); ++child) {
        visits.push_back({step.next + child, index});
      }
    }
  }

  Plan& plan_;
  bool is_writing_;
  Aliases aliases_;
  std::size_t spent_ = 0;
  std::string_view place_;
  absl::flat_hash_map<std::tuple<const Node*, const Node*, const BoundType*>, Step> named_;
  /// Each of these steps has its types, and is yet to be resolved.
  std::vector<Step*> waiting_;
};

Result<SharedPlan> make_plan(const Schema& from, const Schema& to, const BoundType& type, Limits limits,
                             bool is_writing) try {
  auto plan = std::make_shared<Plan>(Plan{.limits = limits, .from = from, .to = to});
  Planner(*plan, is_writing).run(type);
  return plan;
} catch (const Failure& failure) {
  return Error(is_writing ? ErrorCode::serialization_failed : ErrorCode::deserialization_failed,
               "the Avro schemas do not resolve: " + failure.explain("the value"));
} catch (const Exception& exception) {
  return exception.error();
}

}  // namespace

Result<SharedPlan> plan_reading(const Schema& writer, const Schema& reader, const BoundType& type, Limits limits) {
  return make_plan(writer, reader, type, limits, false);
}

Result<SharedPlan> plan_writing(const Schema& own, const Schema& writer, const BoundType& type, Limits limits) {
  return make_plan(own, writer, type, limits, true);
}

}  // namespace weir::avro::detail
