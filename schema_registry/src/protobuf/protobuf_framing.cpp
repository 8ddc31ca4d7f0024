#include <map>
#include <utility>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <weir/schema_registry/detail/protobuf_framing.hpp>

#include "schema_registry/src/errors.hpp"
#include "schema_registry/src/framing/schema_reader.hpp"
#include "schema_registry/src/framing/schema_writer.hpp"
#include "schema_registry/src/protobuf/outline.hpp"

namespace weir::schema_registry::detail {
namespace {

/// Registries have these built in.
bool is_known_file(std::string_view path) {
  return path.starts_with("google/protobuf/") || path.starts_with("google/type/") || path.starts_with("confluent/");
}

Result<std::int32_t> version_of_import(const Client& registry, const std::string& path, const Schema& schema,
                                       const Wait& wait) {
  const Result<RegisteredSchema> registered = register_or_look_up(registry, path, schema, wait);
  if (!registered) return registered.error();
  if (registered->version != 0) return registered->version;
  const auto found = registry.look_up(path, schema, wait);
  if (!found) return found.error();
  if (*found) return (*found)->version;
  // Only the leader of a registry's servers registers, and the others learn of it a little later.
  return Error(ErrorCode::service_unavailable,
               fmt::format("the registry does not show the new version of {} yet", path));
}

/// The last of the files, with a reference for each import. Those are registered first, each under its path.
Result<Schema> schema_with_imports(const Client& registry, const std::vector<ProtoFile>& files, const Wait& wait) {
  std::map<std::string, std::int32_t> versions;
  const auto schema_of = [&versions](const ProtoFile& file) {
    Schema schema{SchemaType::protobuf, absl::Base64Escape(file.descriptor)};
    for (const std::string& path : file.imports) {
      if (versions.contains(path)) schema.references.push_back({path, path, versions.at(path)});
    }
    return schema;
  };
  for (const ProtoFile& file : std::span(files).first(files.size() - 1)) {
    if (registry.serde_config().skip_known_types && is_known_file(file.path)) continue;
    const Result<std::int32_t> version = version_of_import(registry, file.path, schema_of(file), wait);
    if (!version) return version.error();
    versions[file.path] = *version;
  }
  return schema_of(files.back());
}

WriteFormat protobuf_format(const Client& registry, const std::string& name, std::vector<ProtoFile> files) {
  const ProtoOutline own = outline_of_descriptor(files.back().descriptor).value();
  const auto plan_for_other = [own, name](const ResolvedSchema& schema, bool is_strict) -> Result<WritePlan> {
    const Result<ProtoOutline> other = outline_of(schema.schema.text);
    if (!other) return other.error();
    WritePlan plan{.message_indexes = indexes_of(*other, name)};
    if (plan.message_indexes.empty()) return refusal("it has no message " + name);
    if (const auto conflict = is_strict ? find_conflict(own, *other) : std::nullopt) return refusal(*conflict);
    return plan;
  };
  return {.type = SchemaType::protobuf,
          .record_name = name,
          .own_schema = [registry,
                         all = std::move(files)](const Wait& wait) { return schema_with_imports(registry, all, wait); },
          .plan_for_own = [plan = WritePlan{.message_indexes = indexes_of(own, name)}](const Wait&) { return plan; },
          .plan_for_other = plan_for_other};
}

Result<Plan> check_message_type(const std::string& expected, const ResolvedSchema& schema,
                                std::span<const std::int32_t> indexes) {
  const Result<ProtoOutline> file = outline_of(schema.schema.text);
  if (!file) return file.error();
  // Nothing tells which way the writer has counted. The two differ only for a message that is nested after a map.
  const std::optional<std::string> name = message_at(*file, indexes, Numbering::of_descriptors);
  if (name == expected || message_at(*file, indexes, Numbering::of_text) == expected) return Plan();
  if (!name) return bad_record("it has no message at the record's indexes");
  return bad_record(fmt::format("the record is a {:.300}, not a {}", *name, expected));
}

}  // namespace

struct ProtobufFraming::State {
  State(const Client& registry, const std::string& name, std::vector<ProtoFile> files)
      : writer(registry, protobuf_format(registry, name, std::move(files))),
        reader(registry, SchemaType::protobuf, std::bind_front(check_message_type, name)) {}

  SchemaWriter writer;
  SchemaReader reader;
};

ProtobufFraming::ProtobufFraming(const Client& registry, const std::string& message_name, std::vector<ProtoFile> files)
    : state_(std::make_shared<State>(registry, message_name, std::move(files))) {}

void ProtobufFraming::write(std::string& out, const SerdeContext& context) const {
  state_->writer.write(out, context, [](const void* /*plan*/) {});
}

Result<void> ProtobufFraming::read(std::string_view& bytes, const SerdeContext& context) const {
  return state_->reader.read(bytes, context, [&bytes](const void* /*plan*/, std::string_view payload) {
    bytes = payload;
    return Result<void>();
  });
}

}  // namespace weir::schema_registry::detail
