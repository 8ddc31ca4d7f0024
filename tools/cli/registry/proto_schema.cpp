#include "tools/cli/registry/proto_schema.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "tools/cli/registry/common_protos.hpp"

namespace weir::cli {
namespace {

constexpr int max_proto_nesting = 100;

/// Keeps the first error of the parser or of the pool.
class FirstProtoError final : public pb::io::ErrorCollector, public pb::DescriptorPool::ErrorCollector {
 public:
  Error error() const { return {ErrorCode::invalid_argument, cause_}; }

 private:
#if GOOGLE_PROTOBUF_VERSION < 4022000
  void AddError(int line, int /*column*/, const std::string& message) override {
    keep(fmt::format("line {}", line + 1), message);
  }
  void AddError(const std::string& /*file*/, const std::string& element, const pb::Message* /*descriptor*/,
                ErrorLocation /*location*/, const std::string& message) override {
    keep(element, message);
  }
#else
  void RecordError(int line, int /*column*/, absl::string_view message) override {
    keep(fmt::format("line {}", line + 1), message);
  }
  void RecordError(absl::string_view /*file*/, absl::string_view element, const pb::Message* /*descriptor*/,
                   ErrorLocation /*location*/, absl::string_view message) override {
    keep(element, message);
  }
#endif

  void keep(std::string_view place, std::string_view message) {
    if (cause_.empty()) cause_ = fmt::format("{}: {}", place, message);
  }

  std::string cause_;
};

/// The parser recurses without a limit of its own.
bool nests_too_deeply(const std::string& text) {
  FirstProtoError ignored;
  pb::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  pb::io::Tokenizer tokens(&input, &ignored);
  int depth = 0;
  while (depth <= max_proto_nesting && tokens.Next()) {
    if (tokens.current().text == "{") ++depth;
    if (tokens.current().text == "}") depth = std::max(depth - 1, 0);
  }
  return depth > max_proto_nesting;
}

/// They change neither bytes nor JSON, and those of confluent/meta.proto differ from one registry to the next.
void drop_custom_options(pb::Message& part) {
  const pb::Reflection& reflection = *part.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(part, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      drop_custom_options(*reflection.MutableMessage(&part, field));
      continue;
    }
    for (int i = reflection.FieldSize(part, field) - 1; i >= 0; --i) {
      pb::Message& item = *reflection.MutableRepeatedMessage(&part, field, i);
      const auto* option = dynamic_cast<const pb::UninterpretedOption*>(&item);
      if (option == nullptr) {
        drop_custom_options(item);
      } else if (option->name_size() > 0 && option->name(0).is_extension()) {
        reflection.SwapElements(&part, field, i, reflection.FieldSize(part, field) - 1);
        reflection.RemoveLast(&part, field);
      }
    }
  }
}

Result<pb::FileDescriptorProto> built_in_proto(const std::string& path) {
  if (const auto text = common_proto(path)) return parse_proto(*text);
  const pb::FileDescriptor* file = pb::DescriptorPool::generated_pool()->FindFileByName(path);
  if (file == nullptr) return Error(ErrorCode::invalid_argument, "it is neither a reference nor built in");
  pb::FileDescriptorProto proto;
  file->CopyTo(&proto);
  return proto;
}

}  // namespace

Result<pb::FileDescriptorProto> parse_proto(const std::string& text) {
#if GOOGLE_PROTOBUF_VERSION < 4022000
  const pb::LogSilencer silencer;
#endif
  pb::FileDescriptorProto proto;
  if (std::string bytes; absl::Base64Unescape(text, &bytes) && proto.ParseFromString(bytes)) return proto;
  proto.Clear();
  if (nests_too_deeply(text)) {
    return Error(ErrorCode::invalid_argument, fmt::format("it nests more than {} deep", max_proto_nesting));
  }
  FirstProtoError errors;
  pb::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  pb::io::Tokenizer tokens(&input, &errors);
  pb::compiler::Parser parser;
  parser.RecordErrorsTo(&errors);
  if (!parser.Parse(&tokens, &proto)) return errors.error();
  proto.clear_source_code_info();
  drop_custom_options(proto);
  return proto;
}

bool is_built_in_proto(const std::string& path) { return static_cast<bool>(built_in_proto(path)); }

Result<std::shared_ptr<ProtoSchema>> ProtoSchema::build(const sr::ResolvedSchema& schema) {
  auto built = std::make_shared<ProtoSchema>();
  for (const auto& [path, text] : schema.dependencies) {
    if (built->pool_.FindFileByName(path) != nullptr) continue;
    if (const auto added = built->add(path, parse_proto(text)); !added) return added.error().with_context(path);
  }
  const Result<const pb::FileDescriptor*> file = built->add("(the schema)", parse_proto(schema.schema.text));
  if (!file) return file.error();
  built->file_ = *file;
  return built;
}

std::unique_ptr<pb::Message> ProtoSchema::make(const pb::Descriptor& type) {
  return std::unique_ptr<pb::Message>(factory_.GetPrototype(&type)->New());
}

Result<const pb::FileDescriptor*> ProtoSchema::add(const std::string& path, Result<pb::FileDescriptorProto> proto) {
  if (!proto) return proto.error();
  for (const std::string& imported : proto->dependency()) {
    if (pool_.FindFileByName(imported) != nullptr) continue;
    const auto added = add(imported, built_in_proto(imported));
    if (!added) return added.error().with_context("the import " + imported);
  }
  proto->set_name(path);
  FirstProtoError errors;
  const pb::FileDescriptor* file = pool_.BuildFileCollectingErrors(*proto, &errors);
  if (file == nullptr) return errors.error();
  return file;
}

}  // namespace weir::cli
