#include "tools/cli/registry/schema_file.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <weir/avro/schema.hpp>
#include <weir/text.hpp>

#include "tools/cli/registry/json_text.hpp"
#include "tools/cli/registry/proto_schema.hpp"
#include "tools/cli/standard_streams.hpp"

namespace weir::cli {
namespace {

constexpr std::size_t max_import_depth = 100;

template <class T>
T about_file(const std::string& path, Result<T> result) {
  if (!result) throw std::invalid_argument(path + ": " + result.error().cause());
  return std::move(result).value();
}

sr::SchemaType type_of_file(const std::string& path) {
  const std::string extension = absl::AsciiStrToLower(std::filesystem::path(path).extension().string());
  if (extension == ".avsc") return sr::SchemaType::avro;
  if (extension == ".proto") return sr::SchemaType::protobuf;
  if (extension == ".json") return sr::SchemaType::json;
  throw std::invalid_argument(path + " does not end in .avsc, .proto or .json, so -s must give its type");
}

sr::RegisteredSchema find_registered(const sr::Client& registry, const std::string& subject, const sr::Schema& schema,
                                     const Wait& wait) {
  auto found = registry.look_up(subject, schema, wait).value();
  if (found) return std::move(*found);
  throw std::invalid_argument(
      fmt::format("the subject {} lacks this schema{}", subject,
                  registry.serde_config().auto_register_schemas ? "" : ", and auto.register.schemas is false"));
}

}  // namespace

std::string read_schema_text(const std::string& path, const std::stop_token& stop) {
  const Input input(path);
  std::string text;
  while (input.read(text)) {
    if (stop.stop_requested()) throw std::runtime_error("stopped while reading " + input.name());
    if (text.size() > avro::Schema::longest_text) throw std::invalid_argument(input.name() + " has more than 4 MiB");
  }
  if (!is_utf8(text) || text.find('\0') != std::string::npos) {
    throw std::invalid_argument(input.name() + " is not UTF-8 text; save it as UTF-8");
  }
  if (text.starts_with("\uFEFF")) text.erase(0, std::string_view("\uFEFF").size());
  return absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
}

SchemaFile::SchemaFile(const std::string& path, std::optional<sr::SchemaType> type,
                       std::vector<std::string> import_folders, std::stop_token stop)
    : import_folders_(std::move(import_folders)), stop_(std::move(stop)) {
  sr::Schema& own = schema_.schema;
  own.type = type ? *type : type_of_file(path);
  own.text = read_schema_text(path, stop_);
  // As serdes spell it, since some registries tell spellings apart.
  if (own.type == sr::SchemaType::avro) {
    own.text = about_file(path, avro::Schema::parse(own.text)).to_json();
  } else if (own.type == sr::SchemaType::json) {
    about_file(path, check_json(own.text));
    own.text = compact_json(own.text);
  } else {
    import_folders_.insert(import_folders_.end(), {std::filesystem::path(path).parent_path(), "."});
    std::vector<std::string> chain;
    read_imports(path, own.text, chain);
    about_file(path, ProtoSchema::build(schema_));
  }
}

void SchemaFile::read_imports(const std::string& path, const std::string& text, std::vector<std::string>& chain) {
  const pb::FileDescriptorProto proto = about_file(path, parse_proto(text));
  for (const std::string& name : proto.dependency()) {
    const bool is_read = std::ranges::count(schema_.dependencies, name, &sr::ResolvedSchema::Dependency::name) > 0;
    if (is_read || is_built_in_proto(name)) continue;
    const auto refuse = [&](std::string_view cause) {
      throw std::invalid_argument(fmt::format("{}: the import {} {}", path, name, cause));
    };
    if (std::ranges::count(chain, name) > 0) refuse("is part of a cycle");
    if (chain.size() == max_import_depth) refuse(fmt::format("is more than {} deep", max_import_depth));
    // As in protoc. What is imported goes to the registry.
    const std::filesystem::path relative(name);
    if (relative.is_absolute() || std::ranges::count(relative, "..") > 0) refuse("must be relative, and without ..");
    const auto folder = std::ranges::find_if(
        import_folders_, [&](const std::string& each) { return std::filesystem::exists(each / relative); });
    if (folder == import_folders_.end()) refuse("is not found: give its folder with -I");

    const std::string found = *folder / relative;
    std::string imported = read_schema_text(found, stop_);
    chain.push_back(name);
    read_imports(found, imported, chain);
    chain.pop_back();
    schema_.dependencies.push_back({name, std::move(imported)});
  }
}

sr::RegisteredSchema SchemaFile::publish(const sr::Client& registry, const std::string& subject,
                                         const Wait& wait) const {
  std::map<std::string, std::int32_t> versions;
  const auto publish_text = [&](const std::string& name, const std::string& text) {
    sr::Schema schema{schema_.schema.type, text};
    if (!versions.empty()) {
      const pb::FileDescriptorProto proto = parse_proto(text).value();
      for (const std::string& path : proto.dependency()) {
        if (versions.contains(path)) schema.references.push_back({path, path, versions.at(path)});
      }
    }
    if (!registry.serde_config().auto_register_schemas) return find_registered(registry, name, schema, wait);
    sr::RegisteredSchema added = registry.register_schema(name, schema, wait).value();
    // Older registries tell only the id.
    return added.version != 0 ? added : find_registered(registry, name, schema, wait);
  };
  for (const auto& [path, text] : schema_.dependencies) {
    const std::int32_t version = publish_text(path, text).version;
    versions[path] = version;
  }
  return publish_text(subject, schema_.schema.text);
}

}  // namespace weir::cli
