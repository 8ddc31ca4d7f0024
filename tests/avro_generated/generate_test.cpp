#include <fstream>

#include "generated/awkward.hpp"
#include "tests/avro/helpers.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::avro {
namespace {

using shop::new_::std_::Awkward;

std::string schema_file(const std::string& name) {
  return test::source_path("tests/avro_generated/schemas/" + name + ".avsc");
}

test::Outcome run_generate(std::vector<std::string> arguments, std::string input = {}) {
  arguments.insert(arguments.begin(), {test::build_path("bin/weir"), "schema", "generate"});
  return test::run({.arguments = std::move(arguments), .input = std::move(input)});
}

template <class T>
void check_initializers() {
  const std::string defaults = bytes_of(schema_of<T>(), "{}");
  CHECK(encode(T()).value() == defaults);
  CHECK(decode<T>(defaults).value() == T());
}

TEST_CASE("a generated struct starts with the defaults of its schema") {
  check_initializers<Awkward>();
  check_initializers<log_::Tree>();
  check_initializers<log_::Owner>();
}

TEST_CASE("a generated struct has the exact schema of its file") {
  std::vector<SchemaSource> sources;
  for (const char* name : {"awkward", "owner", "tree"}) {
    std::ifstream file(schema_file(name));
    sources.push_back({name, {std::istreambuf_iterator<char>(file), {}}});
  }
  CHECK(schema_of<Awkward>().to_json() == Schema::parse_all(sources, {})->front().to_json());
}

TEST_CASE("a name changes only if C++ needs it to") {
  const Awkward value;
  CHECK(value.class_ == INT64_MIN);
  CHECK(value.class_2 == INT32_MIN);
  CHECK(value.deleted);
  CHECK(value.eof == 0.1F);
  CHECK(value.Level == shop::new_::std_::Level::null);
  CHECK(encode(shop::new_::std_::Level::debug).value() == "\x02");
  CHECK(value.tree.children.size() == 1);
}

TEST_CASE("the header does not depend on the order of the files") {
  const test::Outcome first = run_generate({schema_file("owner"), schema_file("tree"), "--namespace", "a::b"});
  CHECK_THAT(first.out, mentions("namespace a::b {"));
  CHECK(run_generate({schema_file("tree"), schema_file("owner"), "--namespace", "a::b"}).out == first.out);
}

TEST_CASE("a failure names its cause and writes no header") {
  const test::TemporaryDirectory directory;
  const std::string header = directory.path() / "out.hpp";
  const auto failure = [&](std::vector<std::string> arguments, const std::string& input = {}) {
    arguments.insert(arguments.end(), {"-o", header});
    const test::Outcome outcome = run_generate(arguments, input);
    CHECK(outcome.exit_code == 1);
    CHECK_FALSE(std::filesystem::exists(header));
    return outcome.err;
  };
  CHECK_THAT(failure({schema_file("owner")}), mentions("owner.avsc at log.Owner.trees: the type log.Tree is not"));
  CHECK_THAT(failure({schema_file("absent")}), mentions("absent.avsc"));
  CHECK_THAT(failure({"-"}, R"("string")"), mentions("no record or enum"));
  CHECK_THAT(failure({"-"}, record_text("R", R"({"name":"a","type":[]})")), mentions("R has a union without"));
  CHECK_THAT(failure({"-", "--namespace", "a{}"}, record_text("R", "")), mentions("namespace must be"));

  std::ofstream(header) << record_text("R", "");
  CHECK_THAT(run_generate({header, "-o", header}).err, mentions("would overwrite"));
}

}  // namespace
}  // namespace weir::avro
