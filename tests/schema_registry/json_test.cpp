#include <string>

#include <weir/schema_registry.hpp>

#include "tests/schema_registry_support/helpers.hpp"
#include "tests/schema_registry_support/samples.hpp"

namespace weir::test {
namespace {

using namespace schema_registry;

Result<JsonValidator> validator_of(const std::string& schema) {
  return JsonValidator::compile({{SchemaType::json, schema}});
}

TEST_CASE("a JSON schema is derived from a struct's members") {
  const JsonSchemaSerde<Article> serde(fresh_registry({.json_fail_invalid_schema = true}), {.title = "Article"});
  // The text decides the id, which is part of a key's bytes.
  CHECK(serde.schema().text ==
        R"({"$schema":"http://json-schema.org/draft-07/schema#","title":"Article","type":"object",)"
        R"("additionalProperties":false,"properties":{"id":{"type":"integer"},)"
        R"("note":{"oneOf":[{"type":"string"},{"type":"null"}]},)"
        R"("prices":{"type":"object","additionalProperties":{"type":"number"}},)"
        R"("category":{"type":"object","additionalProperties":false,"properties":{"name":{"type":"string"},)"
        R"("children":{"type":"array","items":{"$ref":"#/properties/category"}}},"required":["name","children"]}},)"
        R"("required":["id","prices","category"]})");
  const Article article{.id = 1, .prices = {{"EUR", 2.5}}, .category = {"tools", {{"saws"}}}};
  CHECK(read_as<Article>(serde, written(serde, article)).value() == article);
}

TEST_CASE("records are validated against a given JSON schema and its references") {
  const Client registry = fresh_registry({.json_fail_invalid_schema = true});
  registry.register_schema("limits", {SchemaType::json, R"({"definitions":{"small":{"maximum":9}}})"}).value();
  const JsonSchemaOptions options{
      .text =
          "\xEF\xBB\xBF{\r\n \"properties\": {\"n\": {\"$ref\": \"limits.json#/definitions/small\"}},\r\n"
          " \"title\": \"a \\\" b\"\r\n}\r\n",
      .references = {{"limits.json", "limits", 1}}};
  const JsonSchemaSerde<Count> serde(registry, options);
  CHECK(serde.schema().text == R"({"properties":{"n":{"$ref":"limits.json#/definitions/small"}},"title":"a \" b"})");
  CHECK(read_as<Count>(serde, written(serde, Count{9}))->n == 9);
  check_failure(try_write(serde, Count{10}), ErrorCode::serialization_failed, "$[n]");

  const std::string unchecked = written(JsonSchemaSerde<Count>(registry.with({}), options), Count{10});
  check_failure(read_as<Count>(serde, unchecked), ErrorCode::deserialization_failed, "$[n]");
  CHECK_THROWS_WITH(JsonSchemaSerde<Count>(registry, {.text = "{"}), mentions("not JSON"));
}

TEST_CASE("a record does not get the id of a latest JSON schema that it breaks") {
  const Client registry = fresh_registry({.use_latest_version = true});
  registry.register_schema("orders-value", {SchemaType::json, R"({"required":["m"]})"}).value();
  check_failure(try_write(JsonSchemaSerde<Count>(registry), Count{}), ErrorCode::serialization_failed, "'m'");
  const Client lax = registry.with({.use_latest_version = true, .latest_compatibility_strict = false});
  CHECK(try_write(JsonSchemaSerde<Count>(lax), Count{}));
}

TEST_CASE("the keywords of JSON Schema tell valid from invalid") {
  const std::string modern = R"({"$schema":"https://json-schema.org/draft/2020-12/schema",)";
  const std::string long_word = '"' + std::string(200'000, 'a');
  struct Case {
    std::string schema;
    std::string valid;
    std::string invalid;
  };
  for (const auto& [schema, valid, invalid] : std::vector<Case>{
           {R"({"type":"integer"})", "1.0", "1.5"},
           {R"({"type":"integer","minimum":0})", "18446744073709551615", R"("1")"},
           {R"({"minimum":1,"exclusiveMinimum":true})", "2", "1"},
           {R"({"exclusiveMaximum":1})", "0", "1"},
           {R"({"enum":[1,"a"]})", "1.0", R"("1")"},
           {R"({"pattern":"^(a|\\u00e9)*$"})", long_word + "\xc3\xa9\"", long_word + "b\""},
           {R"({"uniqueItems":true})", R"([1,"1",[1],{"a":1},{"a":2}])", R"([{"a":1,"b":2},{"b":2.0,"a":1}])"},
           {R"({"items":[{"type":"string"}],"additionalItems":false})", R"(["a"])", R"(["a",1])"},
           {modern + R"("prefixItems":[{"type":"string"}],"items":{"type":"null"}})", R"(["a",null])", R"(["a",1])"},
           {R"({"properties":{"a":true},"patternProperties":{"^x":{"type":"null"}},"additionalProperties":false})",
            R"({"a":1,"xy":null})", R"({"y":null})"},
           {R"({"patternProperties":{"^x":{"type":"null"}}})", R"({"y":1})", R"({"x":1})"},
           {R"({"propertyNames":{"pattern":"^a"}})", R"({"ab":1})", R"({"ba":1})"},
           {R"({"propertyNames":{"maxLength":1}})", R"({"a":1})", R"({"ba":1})"},
           {R"({"dependentRequired":{"a":["b"]}})", R"({"a":1,"b":1})", R"({"a":1})"},
           {R"({"if":{"const":1},"then":false,"else":{"maximum":5}})", "2", "1"},
           {R"({"contains":{"type":"null"}})", "[1,null]", "[1]"},
           {R"({"type":"array","items":{"$ref":"#"}})", "[[[]]]", "[[1]]"},
           {R"({"$ref":"#/$defs/a~1b","maximum":0,"$defs":{"a/b":{"maximum":5}}})", "5", "6"},
           {modern + R"("$ref":"#a","maximum":0,"$defs":{"x":{"$anchor":"a","maximum":5}}})", "0", "5"},
           {R"({"$ref":"urn:a","definitions":{"a":{"$id":"urn:a","type":"null"}}})", "null", "1"},
       }) {
    INFO(schema);
    const JsonValidator validator = validator_of(schema).value();
    CHECK(failure_of(validator.validate(valid)) == "success");
    check_failure(validator.validate(invalid), ErrorCode::deserialization_failed, "does not match");
  }
}

TEST_CASE("a JSON schema that cannot be checked is refused") {
  for (const auto& [schema, cause] : {std::pair(R"({"$ref":"http://127.0.0.1:1/a.json"})", "leads neither"),
                                      {R"({"$ref":"#/nowhere"})", "leads neither"},
                                      {R"j({"pattern":"(?=a)"})j", "RE2"},
                                      {R"({"unevaluatedProperties":false})", "unevaluatedProperties"},
                                      {R"({"type":"text"})", "not a valid"},
                                      {R"({"properties":[]})", "not a valid"},
                                      {"7", "in place of a schema"},
                                      {"{", "not JSON"}}) {
    check_failure(validator_of(schema), ErrorCode::service_refused, cause);
  }
}

TEST_CASE("validation ends on circles of references and on deep text") {
  check_failure(validator_of(R"({"allOf":[{"$ref":"#"}]})")->validate("1"), ErrorCode::deserialization_failed,
                "too deep");
  check_failure(validator_of("{}")->validate(std::string(100'000, '[') + std::string(100'000, ']')),
                ErrorCode::deserialization_failed, "128 deep");
  check_failure(validator_of("{}")->validate("{\"" + std::string(5000, 'a') + "\":[]}"),
                ErrorCode::deserialization_failed, "4 KiB");

  std::string doubling = R"({"$ref":"#/0",)";
  for (int i = 0; i < 40; ++i) {
    const std::string next = R"({"$ref":"#/)" + std::to_string(i + 1) + "\"}";
    doubling += '"' + std::to_string(i) + R"(":{"allOf":[)" + next + "," + next + "]},";
  }
  check_failure(validator_of(doubling + R"("40":{}})")->validate("1"), ErrorCode::deserialization_failed, "too often");
}

}  // namespace
}  // namespace weir::test
