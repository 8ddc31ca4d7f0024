#include <utility>

#include <weir/schema_registry/detail/json_codec.hpp>
#include <weir/schema_registry/json_validator.hpp>

#include "client/src/config/text.hpp"
#include "schema_registry/src/client/text.hpp"
#include "schema_registry/src/framing/schema_reader.hpp"
#include "schema_registry/src/framing/schema_writer.hpp"
#include "schema_registry/src/json/derived_schema.hpp"
#include "schema_registry/src/json/documents.hpp"

namespace weir::schema_registry::detail {
namespace {

using weir::detail::JsonType;

// A plan is a validator, or null where records are not validated.

Result<Plan> validator_for(const ResolvedSchema& schema) {
  Result<JsonValidator> validator = JsonValidator::compile(schema);
  if (!validator) return validator.error();
  return std::make_shared<const JsonValidator>(std::move(*validator));
}

Result<WritePlan> validated_by(const Result<ResolvedSchema>& schema) {
  if (!schema) return schema.error();
  const Result<Plan> plan = validator_for(*schema);
  if (!plan) return plan.error();
  return WritePlan{*plan};
}

Result<void> validate_with(const void* plan, std::string_view text) {
  return plan != nullptr ? static_cast<const JsonValidator*>(plan)->validate(text) : Result<void>();
}

WriteFormat json_format(const Client& registry, const Schema& own) {
  const std::optional<nlohmann::json> parsed = parse_shallow(own.text);
  const bool has_title = parsed && parsed->contains("title") && (*parsed)["title"].is_string();
  const bool validates = registry.serde_config().json_fail_invalid_schema;
  const auto plan_for_own = [=](const Wait& wait) {
    return validates ? validated_by(registry.resolve(own, wait)) : WritePlan();
  };
  // Whether one JSON schema allows all that another does cannot be told in general, but each record can be checked.
  const auto plan_for_other = [=](const ResolvedSchema& other, bool is_strict) {
    const bool is_own = other.schema.references == own.references && parse_shallow(other.schema.text) == parsed;
    return validates || (is_strict && !is_own) ? validated_by(other) : WritePlan();
  };
  return {.type = SchemaType::json,
          .record_name = has_title ? (*parsed)["title"].get<std::string>() : "",
          .own_schema = [own](const Wait&) { return own; },
          .plan_for_own = plan_for_own,
          .plan_for_other = plan_for_other};
}

SchemaReader::Planner json_planner(const Client& registry) {
  return [validates = registry.serde_config().json_fail_invalid_schema](
             const ResolvedSchema& schema, auto /*indexes*/) { return validates ? validator_for(schema) : Plan(); };
}

Schema own_json_schema(const JsonSchemaOptions& options, const JsonType& type, void* scratch) {
  if (options.text.empty()) return {SchemaType::json, derive_json_schema(type, scratch, options.title)};
  if (!parse_shallow(client::trim(options.text))) {
    throw Exception({ErrorCode::invalid_config, "the text of a JSON schema is not JSON, or is nested too deeply"});
  }
  return {SchemaType::json, compact_json(options.text), options.references};
}

}  // namespace

struct JsonCodec::State {
  State(const Client& registry, Schema own, const JsonType& value_type, std::size_t size_limit)
      : schema(std::move(own)),
        type(value_type),
        limit(size_limit),
        writer(registry, json_format(registry, schema)),
        reader(registry, SchemaType::json, json_planner(registry)) {}

  Schema schema;
  const JsonType& type;
  std::size_t limit;
  SchemaWriter writer;
  SchemaReader reader;
};

JsonCodec::JsonCodec(const Client& registry, const JsonSchemaOptions& options, const JsonType& type, void* scratch,
                     std::size_t limit)
    : state_(std::make_shared<State>(registry, own_json_schema(options, type, scratch), type, limit)) {}

const Schema& JsonCodec::schema() const { return state_->schema; }

void JsonCodec::write(const void* value, std::string& out, const SerdeContext& context) const {
  state_->writer.write(out, context, [&](const void* plan) {
    const std::size_t start = out.size();
    weir::detail::write_json(state_->type, value, out, state_->limit);
    if (const auto valid = validate_with(plan, std::string_view(out).substr(start)); !valid) {
      throw Exception({ErrorCode::serialization_failed, valid.error().cause()});
    }
  });
}

Result<void> JsonCodec::read(std::string_view bytes, void* value, const SerdeContext& context) const {
  return state_->reader.read(bytes, context, [&](const void* plan, std::string_view payload) {
    // First, since it is what keeps to the limits.
    Result<void> parsed = weir::detail::read_json(payload, state_->type, value, state_->limit);
    return parsed && plan != nullptr ? validate_with(plan, payload) : parsed;
  });
}

}  // namespace weir::schema_registry::detail
