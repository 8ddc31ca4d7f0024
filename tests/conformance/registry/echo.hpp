#pragma once

#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "tests/schema_registry_support/helpers.hpp"
#include "tests/schema_registry_support/registry_server.hpp"
#include "tests/support/hex.hpp"
#include "tests/support/judges.hpp"
#include "tests/support/process.hpp"

namespace weir::test {

/// Has Confluent's Python serdes read what Weir has written, and write it again for Weir to read.
class Echo {
 public:
  /// Apicurio has no GUIDs, so with headers both sides use Weir's mock over HTTP.
  explicit Echo(schema_registry::IdLocation location)
      : in_header_(location == schema_registry::IdLocation::header),
        url_(in_header_ ? served_.emplace().url() : registry_url()),
        registry_(
            schema_registry::Client::open(
                {.urls = {url_}, .serdes = {.value_schema_id_location = location, .json_fail_invalid_schema = true}})
                .value()) {}

  const schema_registry::Client& registry() const { return registry_; }

  // A record is JSON with its "bytes" and perhaps its "header", in hex.

  nlohmann::json write(const std::string& topic, const auto& serde, const auto& value) const {
    SerdeHeaders headers;
    nlohmann::json record{{"bytes", hex_of(written(serde, value, {.topic = topic, .headers = &headers}))}};
    if (in_header_) record["header"] = hex_of(headers.last("__value_schema_id").value().value.value());
    return record;
  }

  template <class T>
  T read(const nlohmann::json& record, const auto& serde) const {
    SerdeHeaders headers;
    if (in_header_) headers.set("__value_schema_id", from_hex(record.at("header")));
    return read_as<T>(serde, from_hex(record.at("bytes")), {.topic = "echo", .headers = &headers}).value();
  }

  std::string without_id(const nlohmann::json& record) const {
    const auto bytes = record.at("bytes").get<std::string>();
    return in_header_ ? record.at("header").get<std::string>().substr(2 * 17) + "|" + bytes : bytes.substr(2 * 5);
  }

  /// Runs a script of this folder with the registry's URL as its first argument, and lines of JSON in and out.
  std::vector<nlohmann::json> python(const std::string& script, const std::vector<std::string>& arguments,
                                     const std::vector<nlohmann::json>& input) const {
    const std::string modules = build_path("tests/generated_protos") + ":" + source_path("tests/avro_judged");
    Command command{.arguments = {judge_python(), "-B", source_path("tests/conformance/registry/" + script), url_},
                    .environment = {{"no_proxy", "*"}, {"PYTHONPATH", modules}}};
    command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
    for (const nlohmann::json& line : input) command.input += line.dump() + "\n";
    std::istringstream lines(output_of(command));
    std::vector<nlohmann::json> output;
    for (std::string line; std::getline(lines, line);) output.push_back(nlohmann::json::parse(line));
    return output;
  }

  /// `theirs` is the schema for Python. For Protobuf, its text is the name of a message.
  void send(const std::string& topic, const auto& serde, const auto& value, const schema_registry::Schema& theirs) {
    nlohmann::json job = write(topic, serde, value);
    job.update({{"topic", topic},
                {"type", to_string(theirs.type)},
                {"schema", theirs.text},
                {"references", nlohmann::json::array()}});
    for (const auto& each : theirs.references) job["references"].push_back({each.name, each.subject, each.version});
    jobs_.push_back(std::move(job));
  }

  void run() {
    answers_ = python("echo.py", {}, jobs_);
    REQUIRE(answers_.size() == jobs_.size());
  }

  /// What Python has read.
  const nlohmann::json& seen(std::size_t job) const { return answers_.at(job).at("value"); }

  /// Whether Python has written the same message indexes and payload. The id may differ with the schema's spelling.
  bool agrees(std::size_t job) const { return without_id(jobs_.at(job)) == without_id(answers_.at(job)); }

  template <class T>
  T receive(std::size_t job, const auto& serde) const {
    return read<T>(answers_.at(job), serde);
  }

 private:
  static std::string hex_of(std::string_view bytes) {
    std::string hex;
    for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<std::uint8_t>(byte));
    return hex;
  }

  bool in_header_;
  std::optional<RegistryServer> served_;
  std::string url_;
  schema_registry::Client registry_;
  std::vector<nlohmann::json> jobs_;
  std::vector<nlohmann::json> answers_;
};

}  // namespace weir::test
