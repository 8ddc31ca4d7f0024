#include "tools/cli/schema/generate.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include <fmt/core.h>

#include <weir/avro/schema.hpp>

#include "tools/cli/registry/schema_file.hpp"
#include "tools/cli/schema/generator.hpp"
#include "tools/cli/standard_streams.hpp"

namespace weir::cli {
namespace {

std::vector<avro::SchemaSource> read_sources(const GenerateOptions& options, const std::stop_token& stop) {
  std::vector<avro::SchemaSource> sources;
  for (const std::string& path : options.files) {
    std::error_code ignored;
    if (options.header && std::filesystem::equivalent(path, *options.header, ignored)) {
      throw std::invalid_argument("the header would overwrite the schema " + path);
    }
    sources.push_back({path == "-" ? "standard input" : path, read_schema_text(path, stop)});
  }
  return sources;
}

std::vector<avro::SchemaSource> fetch_sources(const GenerateOptions& options, const std::stop_token& stop) {
  if (options.version && options.subjects.size() > 1) throw std::invalid_argument("--version needs a single --subject");
  const sr::Client registry = sr::Client::open(load_registry_config(options.client.properties)).value();
  const Wait wait(options.client.timeout, stop);
  std::vector<avro::SchemaSource> sources;
  for (const std::string& subject : options.subjects) {
    const sr::Schema schema = fetch_version(registry, subject, options.version, wait).schema;
    if (schema.type != sr::SchemaType::avro) {
      throw std::invalid_argument(fmt::format("the subject {} is {}, not avro", subject, option_name_of(schema.type)));
    }
    const sr::ResolvedSchema resolved = registry.resolve(schema, wait).value();
    for (const auto& [name, text] : resolved.dependencies) sources.push_back({name, text});
    sources.push_back({subject, schema.text});
  }
  return sources;
}

void write_header_file(const std::string& path, const std::string& code) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << code).flush()) throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

}  // namespace

void generate(const GenerateOptions& options, const std::stop_token& stop) {
  const bool is_local = options.subjects.empty();
  const auto schemas = avro::Schema::parse_all(is_local ? read_sources(options, stop) : fetch_sources(options, stop),
                                               {.strict = is_local});
  if (!schemas) throw std::invalid_argument(schemas.error().cause());
  const std::string code = generate_header(*schemas, options.name_space);
  if (options.header) {
    write_header_file(*options.header, code);
  } else {
    write_output(code, stop);
  }
}

}  // namespace weir::cli
