#include "schema_registry/src/framing/schema_reader.hpp"

#include <utility>
#include <vector>

#include "schema_registry/src/client/messages.hpp"

namespace weir::schema_registry {
namespace {

constexpr std::size_t max_pinned_plans = 1000;
constexpr std::size_t max_other_plans = 1000;
constexpr std::size_t max_other_plan_bytes = std::size_t{64} << 20;

}  // namespace

SchemaReader::SchemaReader(const Client& registry, SchemaType type, Planner planner)
    : registry_(registry), type_(type), planner_(std::move(planner)), others_(max_other_plans, max_other_plan_bytes) {}

Result<Plan> SchemaReader::load(std::string_view key, std::string_view bytes, const SerdeContext& context) {
  Result<Frame> frame = read_frame(bytes, context);
  if (!frame) return frame.error();
  Result<std::vector<std::int32_t>> indexes = std::vector<std::int32_t>();
  if (type_ == SchemaType::protobuf) indexes = take_message_indexes(*frame);
  if (!indexes) return indexes.error();
  {
    const std::lock_guard lock(mutex_);
    if (const Result<Plan>* known = others_.find(key)) return *known;
  }

  const Result<ResolvedSchema> schema = registry_.schema_of(*frame, type_, wait_of(context));
  if (!schema) return schema.error();
  Result<Plan> plan = planner_(*schema, *indexes);
  if (!plan) plan = plan.error().with_context("the schema with " + describe(frame->id));

  const std::lock_guard lock(mutex_);
  if (plan && frame->rest_of_header.empty() && pinned_.size() < max_pinned_plans) {
    if (pinned_.find(key) == nullptr) pinned_.add(key, *plan);
  } else {
    others_.put(key, plan, schema->schema.text.size());
  }
  return plan;
}

}  // namespace weir::schema_registry
