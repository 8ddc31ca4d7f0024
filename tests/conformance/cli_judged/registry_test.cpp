#include <optional>
#include <string>

#include <absl/strings/escaping.h>

#include "tests/conformance/cli/scratch.hpp"
#include "tests/support/judges.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test {
namespace {

TEST_CASE("the command and Confluent's serdes read each other's records through Apicurio") {
  struct Case {
    std::string type, name, schema;
  };
  const Case given = GENERATE(values<Case>({
      {"avro", "fruit.avsc",
       R"({"type":"record","name":"Fruit","fields":[{"name":"name","type":"string"},
           {"name":"sizes","type":{"type":"array","items":"int"}}]})"},
      {"protobuf", "fruit.proto",
       "syntax = \"proto3\";\nmessage Other {}\nmessage Fruit { string name = 1; repeated sint32 sizes = 2; }\n"},
      {"json-schema", "fruit.json",
       R"({"$schema":"http://json-schema.org/draft-07/schema#","title":"Fruit","properties":{"name":{"type":"string"}}})"},
  }));
  CAPTURE(given.type);
  const Scratch files;
  const std::string file = files.write(given.name, given.schema);
  const std::string json = "{\"name\":\"Äpfel\",\"sizes\":[1,-300]}\n";
  const Arguments typed{"-r", registry_url(), "-s", "value=" + given.type};
  const Arguments named = typed + Arguments{"--value-message", "Fruit"};
  const auto python = [&](const std::string& topic, const std::string& action, const std::string& text) {
    return output_of({{judge_python(), "-B", source_path("tests/conformance/cli_judged/peer.py"), registry_url(), topic,
                       given.type, file, action, text}});
  };

  const std::string ours = create_topic(1);
  produce(ours, named + Arguments{"--value-schema", file}, json);
  // Python reads a Protobuf schema only as a descriptor, and Apicurio hands out the text that it was given.
  if (given.type != "protobuf") CHECK(python(ours, "read", consume(ours, {"-s", "hex"})) == json);
  CHECK(consume(ours, typed) == json);

  const std::string theirs = create_topic(1);
  const std::string hex = python(theirs, "write", json);
  send_records({{.topic = theirs, .value = absl::HexStringToBytes(hex.substr(0, hex.size() - 1))}});
  const std::string printed = consume(theirs, typed);
  CHECK(query(printed, "j") == query(json, "j"));
  produce(theirs, named, printed);
  CHECK(consume(theirs, {"-s", "hex"}) == hex + hex);
  CHECK(python(theirs, "read", consume(theirs, {"-o", "1", "-s", "hex"})) == json);
  // Python writes JSON with spaces. The first ten digits are the schema's id.
  if (given.type != "json-schema") CHECK(consume(ours, {"-s", "hex"}).substr(10) == hex.substr(10));
}

TEST_CASE("the command registers a .proto file's imports with Apicurio, and waits out its outage") {
  const std::string topic = create_topic(1);
  const std::string protos = source_path("tests/schema_registry_support/protos");
  const std::string json = "{\"total\":{\"cents\":\"5\"},\"placed\":\"2030-01-01T00:00:00Z\"}\n";
  produce(topic, {"-r", registry_url(), "--value-schema", protos + "/shop/order.proto", "-I", protos}, json);
  CHECK(run({doctor_with({"-r" + registry_url()})}).exit_code == 0);

  const Arguments command = weir("consume", topic) + Arguments{"-r", registry_url(), "-s", "protobuf", "-e"};
  std::optional<RegistryOutage> outage(RegistryOutage::Kind::refusing);
  const Process consumer({command});
  consumer.wait_for_output("waiting for the registry");
  outage.reset();
  CHECK(consumer.wait().out == json);
}

}  // namespace
}  // namespace weir::test
