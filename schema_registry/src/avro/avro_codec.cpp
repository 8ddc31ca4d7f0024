#include <mutex>
#include <utility>

#include <absl/hash/hash.h>

#include <weir/schema_registry/avro.hpp>

#include "schema_registry/src/errors.hpp"
#include "schema_registry/src/framing/schema_reader.hpp"
#include "schema_registry/src/framing/schema_writer.hpp"

namespace weir::schema_registry {

using avro::detail::BoundType;

/// What a serde knows about its type.
struct AvroType {
  const BoundType& bound;
  bool is_generic;
  avro::Limits limits;
};

namespace {

constexpr std::size_t max_value_schemas = 1000;
constexpr std::size_t max_value_schema_bytes = std::size_t{64} << 20;

struct AvroPlan {
  avro::detail::SharedPlan steps;
  bool is_raw = false;
};

/// The dependencies, and then the schema itself.
Result<std::vector<avro::Schema>> parse_with_dependencies(const ResolvedSchema& schema) {
  std::vector<avro::SchemaSource> sources;
  sources.reserve(schema.dependencies.size() + 1);
  for (const auto& [name, text] : schema.dependencies) sources.push_back({name, text});
  sources.push_back({"its text", schema.schema.text});
  auto parsed = avro::Schema::parse_all(sources, {.strict = false});
  if (!parsed) return refusal("it is not a valid Avro schema: " + parsed.error().cause());
  return parsed;
}

Result<Schema> schema_to_register(const Client& registry, const avro::Schema& own,
                                  const std::vector<Reference>& references, const Wait& wait) {
  const Result<ResolvedSchema> resolved = registry.resolve({.text = R"("null")", .references = references}, wait);
  if (!resolved) return resolved.error();
  const Result<std::vector<avro::Schema>> referred = parse_with_dependencies(*resolved);
  if (!referred) return referred.error().with_context("a reference");
  return Schema{SchemaType::avro, own.to_json(*referred), references};
}

Result<WritePlan> plan_avro_writing(const AvroType& type, const avro::Schema& own, const avro::Schema& target) {
  // A generic value is checked against the target as it is written.
  auto steps = avro::detail::plan_writing(type.is_generic ? target : own, target, type.bound, type.limits);
  if (!steps) return refusal(steps.error().cause());
  return WritePlan{std::make_shared<const AvroPlan>(AvroPlan{std::move(*steps), has_raw_payload(target)})};
}

WriteFormat avro_format(const Client& registry, const AvroType& type, const avro::Schema& own,
                        const std::vector<Reference>& references) {
  // Avro's bytes mean nothing without their exact schema, so there is no lax way to write with another.
  const auto plan_for_other = [=](const ResolvedSchema& other, bool /*is_strict*/) -> Result<WritePlan> {
    const Result<avro::Schema> target = parse_avro(other);
    if (!target) return target.error();
    return plan_avro_writing(type, own, *target);
  };
  const auto own_schema = [=](const Wait& wait) { return schema_to_register(registry, own, references, wait); };
  // Readers see the registry's definition of a referred type, which may not be the program's.
  const auto plan_for_own = [=](const Wait& wait) -> Result<WritePlan> {
    if (references.empty()) return plan_avro_writing(type, own, own);
    const Result<Schema> registered = own_schema(wait);
    if (!registered) return registered.error();
    const Result<ResolvedSchema> resolved = registry.resolve(*registered, wait);
    if (!resolved) return resolved.error();
    return plan_for_other(*resolved, true);
  };
  return {.type = SchemaType::avro,
          .record_name = std::string(own.type() == avro::Type::record ? own.full_name() : ""),
          .own_schema = own_schema,
          .plan_for_own = plan_for_own,
          .plan_for_other = plan_for_other};
}

SchemaReader::Planner avro_planner(const AvroType& type, const std::optional<avro::Schema>& own) {
  return [=](const ResolvedSchema& schema, auto /*indexes*/) -> Result<Plan> {
    const Result<avro::Schema> writer = parse_avro(schema);
    if (!writer) return writer.error();
    auto steps = avro::detail::plan_reading(*writer, own.value_or(*writer), type.bound, type.limits);
    if (!steps) return steps.error();
    return std::make_shared<const AvroPlan>(AvroPlan{std::move(*steps), has_raw_payload(*writer)});
  };
}

void encode_avro(const AvroPlan& plan, const void* value, std::string& out) {
  const std::size_t start = out.size();
  avro::detail::write(*plan.steps, value, out).value();
  if (!plan.is_raw) return;
  std::size_t last_of_length = start;
  while ((static_cast<std::uint8_t>(out[last_of_length]) & 0x80) != 0) ++last_of_length;
  out.erase(start, last_of_length + 1 - start);
}

Result<void> decode_raw(const AvroPlan& plan, std::string_view payload, void* value) {
  thread_local std::string encoded;
  encoded.clear();
  std::size_t length = payload.size() * 2;
  for (; length >= 0x80; length >>= 7) encoded += static_cast<char>(length | 0x80);
  encoded += static_cast<char>(length);
  return avro::detail::read(*plan.steps, encoded += payload, value);
}

}  // namespace

Result<avro::Schema> parse_avro(const ResolvedSchema& schema) {
  const Result<std::vector<avro::Schema>> parsed = parse_with_dependencies(schema);
  if (!parsed) return parsed.error();
  return parsed->back();
}

class detail::AvroCodec::State {
 public:
  State(const Client& registry, const AvroType& type, const std::optional<avro::Schema>& own,
        std::vector<Reference> references)
      : registry_(registry),
        type_(type),
        references_(std::move(references)),
        reader_(registry, SchemaType::avro, avro_planner(type, own)),
        writer_(own ? make_writer(*own) : nullptr) {}

  void write(const void* value, std::string& out, const SerdeContext& context) {
    const auto encode = [&](const void* plan) { encode_avro(*static_cast<const AvroPlan*>(plan), value, out); };
    if (writer_) return writer_->write(out, context, encode);
    const avro::Schema& schema = static_cast<const avro::Value*>(value)->schema();
    const void* const identity = schema.identity();
    const std::string_view key(reinterpret_cast<const char*>(&identity), sizeof identity);
    if (const ValueWriter* known = by_identity_.find(key)) return known->writer->write(out, context, encode);
    writer_for(schema, key)->write(out, context, encode);
  }

  Result<void> read(std::string_view bytes, void* value, const SerdeContext& context) {
    return reader_.read(bytes, context, [value](const void* found, std::string_view payload) {
      const auto& plan = *static_cast<const AvroPlan*>(found);
      return plan.is_raw ? decode_raw(plan, payload, value) : avro::detail::read(*plan.steps, payload, value);
    });
  }

 private:
  using SharedWriter = std::shared_ptr<SchemaWriter>;

  struct ValueWriter {
    /// While it lives, no other schema gets its identity.
    avro::Schema schema;
    SharedWriter writer;
  };

  SharedWriter make_writer(const avro::Schema& schema) const {
    return std::make_shared<SchemaWriter>(registry_, avro_format(registry_, type_, schema, references_));
  }

  SharedWriter writer_for(const avro::Schema& schema, std::string_view identity) {
    const std::string text = schema.to_json();
    const std::lock_guard lock(mutex_);
    const SharedWriter* known = by_text_.find(text);
    SharedWriter writer = known != nullptr ? *known : make_writer(schema);
    if (known == nullptr) by_text_.put(text, writer);
    if (by_identity_.size() < max_value_schemas && by_identity_.find(identity) == nullptr) {
      by_identity_.add(identity, ValueWriter{schema, writer});
    }
    return writer;
  }

  Client registry_;
  AvroType type_;
  std::vector<Reference> references_;
  SchemaReader reader_;
  /// Null where each value brings its own schema. The members below are for those.
  SharedWriter writer_;

  PinnedTable<ValueWriter, absl::Hash<std::string_view>> by_identity_;
  std::mutex mutex_;
  Lru<SharedWriter> by_text_{max_value_schemas, max_value_schema_bytes};
};

detail::AvroCodec::AvroCodec(const Client& registry, const AvroOptions& options, const BoundType& type,
                             const avro::Schema* bound_schema) {
  if (bound_schema != nullptr && options.schema) {
    throw Exception({ErrorCode::invalid_config, "AvroOptions::schema is only for avro::Value: this type has its own"});
  }
  state_ = std::make_shared<State>(registry, AvroType{type, bound_schema == nullptr, options.limits},
                                   bound_schema != nullptr ? *bound_schema : options.schema, options.references);
}

void detail::AvroCodec::write(const void* value, std::string& out, const SerdeContext& context) const {
  state_->write(value, out, context);
}

Result<void> detail::AvroCodec::read(std::string_view bytes, void* value, const SerdeContext& context) const {
  return state_->read(bytes, value, context);
}

}  // namespace weir::schema_registry
