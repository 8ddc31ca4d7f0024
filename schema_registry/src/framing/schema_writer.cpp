#include "schema_registry/src/framing/schema_writer.hpp"

#include <utility>

#include <fmt/core.h>

#include "schema_registry/src/errors.hpp"

namespace weir::schema_registry {

Result<RegisteredSchema> register_or_look_up(const Client& registry, const std::string& subject, const Schema& schema,
                                             const Wait& wait) {
  if (registry.serde_config().auto_register_schemas) return registry.register_schema(subject, schema, wait);
  auto found = registry.look_up(subject, schema, wait);
  if (!found) return found.error();
  if (*found) return std::move(**found);
  return refusal(fmt::format(
      "the subject {} lacks this schema, and auto.register.schemas is false: register it, or set normalize.schemas or "
      "use.latest.version if it is there in another spelling",
      subject));
}

SchemaWriter::SchemaWriter(const Client& registry, WriteFormat format)
    : registry_(registry), format_(std::move(format)) {}

const SchemaWriter::Choice& SchemaWriter::choose(const SerdeContext& context) {
  Topics& topics = topics_of(context);
  Topic* const known = topics.find(context.topic);
  const Choice* const before = known != nullptr ? known->choice.load() : nullptr;
  // Another thread may have been first. A key's choice is then final.
  if (known != nullptr && known->expiry.load() == client::never) return *before;

  const Result<Found> found = find_schema(context);
  // A version that was the latest a moment ago is still right, so an outage need not stop a writer that has one.
  if (before != nullptr &&
      (found ? found->schema.id == before->id : found.error().code() == ErrorCode::service_unavailable)) {
    known->expiry = next_expiry(context.part);
    return *before;
  }
  Choice choice = prepare(found.value(), context).value();

  const std::lock_guard lock(mutex_);
  Topic* const topic = topics.find(context.topic);
  if (topic != nullptr && topic->choice != before) return *topic->choice;
  const Choice& kept = choices_.emplace_back(std::move(choice));
  if (topic == nullptr) {
    topics.add(context.topic, &kept, next_expiry(context.part));
  } else {
    topic->choice = &kept;
    topic->expiry = next_expiry(context.part);
  }
  return kept;
}

Result<SchemaWriter::Found> SchemaWriter::find_schema(const SerdeContext& context) const {
  const SerdeConfig& config = registry_.serde_config();
  if (config.use_schema_id) {
    auto found = registry_.schema(*config.use_schema_id, wait_of(context));
    if (!found) return found.error();
    if (!*found) return refusal(fmt::format("use.schema.id is {}, which the registry lacks", *config.use_schema_id));
    return Found{std::move(**found), false};
  }
  const Result<std::string> subject = subject_of(config, context, format_.record_name);
  if (!subject) return subject.error();
  if (config.use_latest_version || context.is_lookup) {
    auto found = context.part == RecordPart::key ? registry_.pinned_latest(*subject, wait_of(context))
                                                 : registry_.latest(*subject, wait_of(context));
    if (!found) return found.error();
    if (*found) return Found{std::move(**found), false};
    if (config.use_latest_version) {
      return refusal(fmt::format("use.latest.version is set, but the subject {} has no version", *subject));
    }
  }
  const Result<Schema> own = format_.own_schema(wait_of(context));
  if (!own) return own.error();
  Result<RegisteredSchema> registered = register_or_look_up(registry_, *subject, *own, wait_of(context));
  if (!registered) return registered.error();
  return Found{std::move(*registered), true};
}

Result<SchemaWriter::Choice> SchemaWriter::prepare(const Found& found, const SerdeContext& context) const {
  const RegisteredSchema& schema = found.schema;
  const SerdeConfig& config = registry_.serde_config();
  const auto make_plan = [&]() -> Result<WritePlan> {
    if (found.is_own) return format_.plan_for_own(wait_of(context));
    if (schema.schema.type != format_.type) {
      return refusal(fmt::format("it is {}, not {}", to_string(schema.schema.type), to_string(format_.type)));
    }
    const Result<ResolvedSchema> resolved = registry_.resolve(schema.schema, wait_of(context));
    if (!resolved) return resolved.error();
    return format_.plan_for_other(
        *resolved, config.use_schema_id ? config.id_compatibility_strict : config.latest_compatibility_strict);
  };
  const std::string place = fmt::format("cannot write with the schema that has the id {}{}", schema.id,
                                        schema.subject.empty() ? "" : " under " + schema.subject);
  const Result<WritePlan> plan = make_plan();
  if (!plan) return plan.error().with_context(place);
  Result<FrameBytes> frame = FrameBytes::of(schema, plan->message_indexes, config, context.part);
  if (!frame) return frame.error().with_context(place);
  return Choice{schema.id, std::move(*frame), plan->plan};
}

client::Time SchemaWriter::next_expiry(RecordPart part) const {
  const SerdeConfig& config = registry_.serde_config();
  const bool follows = part == RecordPart::value && config.use_latest_version && !config.use_schema_id;
  if (!follows || !config.latest_cache_ttl || *config.latest_cache_ttl > std::chrono::years(100)) return client::never;
  return client::after(client::host().coarse_time(), *config.latest_cache_ttl);
}

}  // namespace weir::schema_registry
