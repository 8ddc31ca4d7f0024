#include <csignal>
#include <optional>
#include <string>

#include <weir/schema_registry/client.hpp>

#include "tests/conformance/cli/scratch.hpp"
#include "tests/schema_registry_support/registry_server.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test {
namespace {

using namespace std::string_literals;
using schema_registry::SchemaType;

constexpr const char* fruit_avsc = R"({"type":"record","name":"Fruit","fields":[{"name":"name","type":"string"},
  {"name":"weight","type":["null","long"],"default":null}]})";
constexpr const char* fruit_json = R"({"title":"Fruit","type":"object","properties":{"weight":{"type":"number"}}})";
constexpr const char* order_proto = R"(syntax = "proto3";
  import "google/protobuf/timestamp.proto"; import "shop/money.proto";
  message Order { shop.Money total = 2; google.protobuf.Timestamp placed = 3; map<string, int32> counts = 4; })";

struct SchemaRig {
  std::int32_t add(const std::string& subject, const schema_registry::Schema& schema) const {
    return client.register_schema(subject, schema)->id;
  }
  Outcome try_produce(const Arguments& options, const std::string& input) const {
    return run({weir("produce", topic) + with_registry + options, input});
  }
  Outcome try_consume(const Arguments& options) const {
    return run({weir("consume", topic) + with_registry + options + Arguments{"-e"}});
  }
  Arguments schema(const Arguments& arguments) const {
    return Arguments{build_path("bin/weir"), "schema"} + arguments + with_registry;
  }

  Scratch files;
  RegistryServer server;
  schema_registry::Client client = schema_registry::Client::open(server.config()).value();
  Arguments with_registry{"-r", server.url()};
  std::string topic = create_topic(1);
};

TEST_CASE_METHOD(SchemaRig, "what consume prints of a record with a schema, produce reads back to the same bytes") {
  struct Case {
    std::string type, name, text, json, payload;
  };
  const Case given = GENERATE(values<Case>({
      {"avro", "a.avsc", fruit_avsc, R"({"name":"a:b","weight":{"long":3}})", "06613a620206"},
      {"avro", "a.avsc", R"("bytes")", R"("ab")", "6162"},
      {"protobuf", "a.proto", order_proto,
       R"({"total":{"cents":"5"},"placed":"1970-01-01T00:00:01Z","counts":{"a":1}})",
       "00120208051a02080122050a01611001"},
      {"json-schema", "a.json", fruit_json, R"({"a": 1.10})", "7b2261223a20312e31307d"},
  }));
  CAPTURE(given.text);
  const std::string file = files.write(given.name, given.text);
  const Arguments as_text = with_registry + Arguments{"-s", given.type, "-K", ":", "-Z"};
  const std::string lines = given.json + ":" + given.json + "\n" + given.json + ":NULL\nNULL:" + given.json + "\n";
  produce(topic,
          as_text + Arguments{"--key-schema", file, "--value-schema", file, "-I",
                              source_path("tests/schema_registry_support/protos")},
          lines);
  const std::string bytes = consume(topic, {"-s", "hex", "-K", ":", "-Z"});
  CHECK(bytes.substr(10, bytes.find(':') - 10) == given.payload);
  CHECK(consume(topic, as_text) == lines);

  produce(topic, as_text, lines);
  CHECK(consume(topic, {"-s", "hex", "-K", ":", "-Z"}) == bytes + bytes);
  const std::string id = std::to_string(client.latest(topic + "-value")->value().id);
  CHECK_THAT(consume(topic, with_registry + Arguments{"-s", given.type, "-J"}),
             mentions(R"("key":null,"payload":)" + given.json + R"(,"value_schema_id":)" + id + "}\n"));
}

TEST_CASE_METHOD(SchemaRig, "consume follows each record's schema, by prefix or header, and its references") {
  add("fruit", {.text = fruit_avsc});
  const std::int32_t first = add(topic + "-value", {.text = R"("int")"});
  add(topic + "-value", {.text = R"({"type":"array","items":"Fruit"})", .references = {{"Fruit", "fruit", 1}}});
  produce(topic, with_registry + Arguments{"--value-schema-id", std::to_string(first)}, "7\n");
  produce(topic, with_registry + Arguments{"-s", "avro", "-Xvalue.schema.id.serializer=HeaderSchemaIdSerializer"},
          "\xef\xbb\xbf[{\"name\":\"a\",\"weight\":1}] \r\n  \r\n");
  CHECK(try_consume({"-s", "avro"}).out == "7\n[{\"name\":\"a\",\"weight\":{\"long\":1}}]\n");
  CHECK(consume(topic, {"-o", "1", "-s", "hex"}) == "020261020200\n");
  const std::string windowed = "\0\0\0\0"s + static_cast<char>(first) + "\2\0\0\0\0\0\0\0\5"s;
  send_records({{.topic = topic, .key = windowed}});
  CHECK(try_consume({"-s", "key=windowed:avro", "-o", "2", "-f", "%k"}).out == "[1@5]");
  CHECK_THAT(try_consume({"-s", "value=avro", "-J"}).out, mentions(R"("value_schema_guid":")"));
  CHECK_THAT(output_of({schema({"generate", "--subject", topic + "-value"})}), mentions("struct Fruit"));
  check_failure(run({schema({"generate", "--subject", "fruit", "--version", "2"})}),
                "no version 2 of the subject fruit");
}

TEST_CASE_METHOD(SchemaRig, "a registry's schema may break rules that a file's may not") {
  add(topic + "-value",
      {.text = R"({"type":"record","name":"Old","fields":[{"name":"a-b","type":"int","default":null}]})"});
  produce(topic, with_registry + Arguments{"-s", "avro"}, R"({"a-b":1})");
  CHECK(try_consume({"-s", "avro"}).out == "{\"a-b\":1}\n");
  CHECK_THAT(run({schema({"generate", "--subject", topic + "-value"})}).out, mentions("a_b"));
}

TEST_CASE_METHOD(SchemaRig, "produce names a Protobuf message, and knows the imports that registries have built in") {
  const std::string file = files.write("a.proto", R"(syntax = "proto3"; package p;
    import "confluent/meta.proto"; import "google/type/date.proto";
    import "confluent/type/decimal.proto"; import "google/type/calendar_period.proto"; import "google/type/color.proto";
    import "google/type/datetime.proto"; import "google/type/dayofweek.proto"; import "google/type/decimal.proto";
    import "google/type/expr.proto"; import "google/type/fraction.proto"; import "google/type/interval.proto";
    import "google/type/latlng.proto"; import "google/type/money.proto"; import "google/type/month.proto";
    import "google/type/phone_number.proto"; import "google/type/postal_address.proto";
    import "google/type/quaternion.proto"; import "google/type/timeofday.proto";
    message Outer {
      map<string, int32> counts = 1;
      message First { string text = 1; }
      message Second { google.type.Date due_on = 2 [(confluent.field_meta) = {doc: "x"}]; }
    })");
  produce(topic, with_registry + Arguments{"--value-schema", file, "--value-message", "Outer.Second"},
          R"({"due_on":{"year":2030}})");
  // A writer that counts the map's entry type gives the first message the same indexes.
  const std::string counted =
      "\0\0\0\0"s + static_cast<char>(client.latest(topic + "-value")->value().id) + "\4\0\2\n\1a"s;
  send_records({{.topic = topic, .value = counted}});
  CHECK(try_consume({"-s", "protobuf"}).out == "{\"dueOn\":{\"year\":2030}}\n{\"text\":\"a\"}\n");
  check_failure(try_produce({"-s", "protobuf", "--value-message", "Nope"}, "{}"), "no message Nope, but p.Outer");
}

TEST_CASE_METHOD(SchemaRig, "produce follows the subject name strategy, and sends files and tombstones") {
  const std::string file = files.write("a.avsc", fruit_avsc);
  const Arguments by_name = with_registry + Arguments{"-Xsubject.name.strategy=RecordNameStrategy", "-s", "avro"};
  produce(topic, by_name + Arguments{"--value-schema", file, files.write("a.json", "{\r\n \"name\": \"a\"\r\n}\r\n")},
          "");
  produce(topic, by_name + Arguments{"--key-message", "Fruit", "--tombstones"}, R"({"name":"b"})");
  CHECK(*client.subjects() == Arguments{"Fruit"});
  CHECK(try_consume({"-s", "avro", "-K|"}).out ==
        "|{\"name\":\"a\",\"weight\":null}\n{\"name\":\"b\",\"weight\":null}|\n");
  check_failure(run({weir("produce", topic) + by_name, "{}"}), "give --value-message NAME");
}

TEST_CASE_METHOD(SchemaRig, "produce refuses what does not fit, with its line and field") {
  const std::string proto = "syntax = 'proto3'; message Fruit { string name = 1; int32 weight = 2; }";
  for (const std::string& file :
       {files.write("a.avsc", fruit_avsc), files.write("a.proto", proto), files.write("a.json", fruit_json)}) {
    topic = create_topic(1);
    check_failure(try_produce({"--value-schema", file}, "{} x\n"),
                  "line 1: the value does not fit: it is not one JSON value in UTF-8: see byte 4");
    CHECK(client.versions(topic + "-value")->empty());
    const Outcome outcome = try_produce({"--value-schema", file}, R"({"name":"a"}

{"name":"b","weight":"heavy"}
{"name":"c"})");
    check_failure(outcome, "line 3");
    CHECK_THAT(outcome.err, mentions("weight"));
    CHECK(consume(topic, {"-f", "%o"}) == "0");
  }
}

TEST_CASE_METHOD(SchemaRig, "produce says why it has no schema") {
  const auto refuses = [&](const std::string& name, const std::string& text, const std::string& cause) {
    check_failure(try_produce({"--value-schema", files.write(name, text)}, "{}"), cause);
  };
  refuses("a.json", "[\n", "it ends too soon");
  refuses("a.txt", "{}", "-s must give its type");
  refuses("a.proto", "syntax = 'proto3';\nmessage {", "a.proto: line 2");
  refuses("a.proto", "import 'b.proto';", "give its folder with -I");
  refuses("a.proto", "import 'a.proto';", "cycle");
  std::string deep;
  for (int i = 0; i < 50'000; ++i) deep += "message A {";
  refuses("a.proto", deep, "nests more than 100");
  refuses("a.avsc", "\xff\xfe{\0"s, "save it as UTF-8");
  check_failure(try_produce({"-s", "avro"}, "1"), "no subject " + topic + "-value: give --value-schema");
  check_failure(try_produce({"--value-schema-id", "99"}, "1"), "no schema with the id 99");
  check_failure(try_produce({}, "1"), "-r needs -s");
  check_failure(
      try_produce({"--value-schema", files.write("b.avsc", R"("int")"), "-Xauto.register.schemas=false"}, "1"),
      "auto.register.schemas is false");
  add(topic + "-value", {SchemaType::json, fruit_json});
  check_failure(try_produce({"-s", "avro"}, "1"), "is json-schema, not avro");
  CHECK(consume(topic).empty());
}

TEST_CASE_METHOD(SchemaRig, "consume names a bad record, and has printed those before it") {
  produce(topic, with_registry + Arguments{"--value-schema", files.write("a.avsc", R"("int")")}, "1\n");
  send_records({{.topic = topic, .value = "plain"}, {.topic = topic, .value = "\0\0\0\1\0\2"s}});
  const Outcome outcome = try_consume({"-s", "avro"});
  CHECK(outcome.out == "1\n");
  check_failure(outcome, "partition " + topic + "-0, offset 1");
  check_failure(try_consume({"-s", "avro", "-o", "2"}), "no schema with");
  check_failure(try_consume({"-s", "protobuf"}), "is AVRO, not PROTOBUF");
  check_failure(run({weir("consume", topic) + Arguments{"-s", "avro"}}), "give -r URL");
}

TEST_CASE_METHOD(SchemaRig, "consume waits out the registry's outage, and commits only what it has printed") {
  const Arguments with_schema = with_registry + Arguments{"--value-schema", files.write("a.avsc", R"("int")")};
  produce(topic, with_schema + Arguments{"-K:", "-Z"}, "a:\nb:1\nc:2\n");
  const Arguments command = weir("consume", topic) + with_registry + Arguments{"-svalue=avro",
                                                                               "-K:",
                                                                               "-e",
                                                                               "-ostored",
                                                                               "-Xgroup.id=" + unique_name("group"),
                                                                               "-Xauto.offset.reset=earliest"};
  server.always(503, "{}");
  const Process stopped({command});
  stopped.wait_for_output("waiting for the registry");
  stopped.signal(SIGINT);
  CHECK(stopped.wait().exit_code == 0);
  CHECK(stopped.out() == "a:\n");

  const Process patient({command});
  patient.wait_for_output("waiting for the registry");
  server.follow([](const auto&) { return std::nullopt; });
  CHECK(patient.wait().exit_code == 0);
  CHECK(patient.out() == "b:1\nc:2\n");
}

TEST_CASE_METHOD(SchemaRig, "weir schema registers, lists and shows, with the login of -r") {
  with_registry = {"-r", "me:hunter2@" + server.url().substr(7), "-Xbasic.auth.user.info=other:x", "-Xlog.level=debug"};
  const Outcome added =
      run({schema({"register", "fruit", files.write("a.json", "{\r\n \"title\": \"a b\"\r\n}\r\n"), "--json"})});
  CHECK(added.out == "{\"subject\":\"fruit\",\"version\":1,\"id\":1,\"type\":\"json-schema\"}\n");
  CHECK_THAT(added.err, mentions("POST") && !mentions("hunter2"));
  CHECK(server.requests().back().headers.at("Authorization") == "Basic bWU6aHVudGVyMg==");
  CHECK(output_of({schema({"list"})}) == "fruit\n");
  CHECK(output_of({schema({"show", "fruit"})}) == "{\"title\":\"a b\"}\n");
  CHECK(query(output_of({schema({"show", "--id", "1", "--json"})}), "[j['type'], j['references']]") ==
        R"(["json-schema",[]])");
  CHECK_THAT(run({weir({"topics", "list"}) + with_registry}).err, mentions("not expected") && !mentions("hunter2"));
}

}  // namespace
}  // namespace weir::test
