#include "tools/cli/schema/subjects.hpp"

#include <algorithm>
#include <utility>

#include <unistd.h>

#include <weir/text.hpp>

#include "tools/cli/json.hpp"
#include "tools/cli/registry/schema_file.hpp"
#include "tools/cli/standard_streams.hpp"

namespace weir::cli {
namespace {

sr::Client registry_of(const SubjectOptions& options) {
  sr::Config config = load_registry_config(options.client.properties);
  // The key concerns producers. This command is how their schemas get there.
  config.serdes.auto_register_schemas = true;
  return sr::Client::open(std::move(config)).value();
}

Report report_on(const sr::RegisteredSchema& schema) {
  return {.fields = {{"subject", unless_empty(schema.subject)},
                     {"version", schema.version != 0 ? Cell(std::int64_t{schema.version}) : Cell()},
                     {"id", std::int64_t{schema.id}},
                     {"type", std::string(option_name_of(schema.schema.type))}}};
}

}  // namespace

void list_subjects(const SubjectOptions& options, const std::stop_token& stop) {
  std::vector<std::string> subjects = registry_of(options).subjects({options.client.timeout, stop}).value();
  std::ranges::sort(subjects);
  std::string lines;
  for (const std::string& subject : subjects) lines += printable(subject) + "\n";
  write_output(options.json ? to_json({.fields = {{"subjects", subjects}}}) + "\n" : lines, stop);
}

void show_schema(const SubjectOptions& options, const std::stop_token& stop) {
  const sr::Client registry = registry_of(options);
  const Wait wait(options.client.timeout, stop);
  const sr::RegisteredSchema found = options.id ? fetch_by_id(registry, *options.id, wait)
                                                : fetch_version(registry, options.subject, options.version, wait);
  std::string text = found.schema.text;
  if (options.json) {
    Report report = report_on(found);
    report.fields.emplace_back("schema", text);
    Table& references = report.tables.emplace_back(Table{"references", {"name", "subject", "version"}});
    for (const auto& [name, subject, version] : found.schema.references) {
      references.rows.push_back({name, subject, std::int64_t{version}});
    }
    text = to_json(report);
  }
  if (!text.ends_with('\n')) text += '\n';
  write_output(::isatty(STDOUT_FILENO) != 0 ? printable(text, "\t\n") : text, stop);
}

void register_schema(const SubjectOptions& options, const std::stop_token& stop) {
  const SchemaFile file(options.file, options.type, options.import_folders, stop);
  const Report report = report_on(file.publish(registry_of(options), options.subject, {options.client.timeout, stop}));
  write_output(options.json ? to_json(report) + "\n" : to_text(report), stop);
}

}  // namespace weir::cli
