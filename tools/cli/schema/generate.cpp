#include "tools/cli/schema/generate.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include <weir/avro/schema.hpp>

#include "tools/cli/schema/generator.hpp"
#include "tools/cli/standard_streams.hpp"

namespace weir::cli {
namespace {

avro::SchemaSource read_schema_file(const std::string& path, const std::stop_token& stop) {
  const Input input(path);
  avro::SchemaSource source{.name = input.name()};
  // The parser refuses what is longer.
  while (source.text.size() <= avro::Schema::longest_text && input.read(source.text)) {
    if (stop.stop_requested()) throw std::runtime_error("stopped while reading " + source.name);
  }
  return source;
}

void write_header_file(const std::string& path, const std::string& code) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << code).flush()) throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

}  // namespace

void generate(const GenerateOptions& options, const std::stop_token& stop) {
  std::vector<avro::SchemaSource> sources;
  for (const std::string& path : options.files) {
    std::error_code ignored;
    if (options.header && std::filesystem::equivalent(path, *options.header, ignored)) {
      throw std::invalid_argument("the header would overwrite the schema " + path);
    }
    sources.push_back(read_schema_file(path, stop));
  }
  const auto schemas = avro::Schema::parse_all(sources, {});
  if (!schemas) throw std::invalid_argument(schemas.error().cause());
  const std::string code = generate_header(*schemas, options.name_space);
  if (options.header) {
    write_header_file(*options.header, code);
  } else {
    write_output(code, stop);
  }
}

}  // namespace weir::cli
