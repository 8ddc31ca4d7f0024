#include <string>

#include "tests/streams/config/reading.hpp"

namespace weir::test::configs {
namespace {

const std::string with_sasl = "security.protocol=SASL_SSL\n";

TEST_CASE("A backslash that Java would swallow is refused with both readings", "[config]") {
  CHECK(refusal<ClientConfig>(with_sasl + R"(sasl.username=CORP\tom)") ==
        R"(app.properties:2: sasl.username has a backslash: Java's syntax reads the value as "CORP\x09om", and )"
        R"(librdkafka's tools as "CORP\tom". Write \\ for a backslash, or remove it)");
  CHECK_THAT(refusal<ConsumerConfig>(R"(group.id=a\b)"), mentions(R"("ab")") && mentions(R"("a\b")"));
  for (const char* line : {R"(sasl.password=hunt\er2#1)", R"(ssl.key.password=hunt\ner2)", "sasl.password=hunt\\",
                           "sasl.password=hunt\\ \n", "sasl.password=hunt\\\r\n\r\n", R"(admin.sasl.password=\hunt)",
                           "sasl.password=hunt\\\n# note", "sasl.password=hunt\\\nmy.key=1"}) {
    CAPTURE(line);
    CHECK_THAT(refusal<streams::Config>(with_sasl + line),
               mentions("app.properties:2") && mentions("Java") && mentions("librdkafka") && !mentions("hunt"));
  }
}

TEST_CASE("A line that swallows the next setting is refused, whoever's key it has", "[config]") {
  for (const std::string line : {"sasl.password=hunter2\\", "report.dir=C:\\\\reports\\"}) {
    CHECK_THAT(refusal<ProducerConfig>(line + "\r\nsecurity.protocol=SSL"),
               mentions("app.properties:1") && mentions("joins security.protocol") && !mentions("hunter2"));
  }
}

TEST_CASE("The escapes that Java writes are read as it reads them, with a warning", "[config]") {
  const std::string text = with_sasl + R"(sasl.password=hunt\\er\#\u00e9)";
  CHECK(read<ClientConfig>(text).sasl.password == "hunt\\er#é");
  CHECK_THAT(warnings<ClientConfig>(text).at(0), mentions("librdkafka") && !mentions("hunt"));
}

TEST_CASE("What has only one reading passes quietly", "[config]") {
  const std::string text = with_sasl +
                           "! note\nbootstrap.servers : a\\:1,\\\n  b\\:2\nclient.id x\\=y  \nsasl.password=p#1\n"
                           "sasl.username=CORP\\u005ctom\nssl.ca.pem=-----BEGIN X-----\\nAA\\n\\\n  BB\n"
                           "schema.registry.pattern=\\d+";
  const auto config = read<ClientConfig>(text);
  CHECK(config.bootstrap_servers == Lines{"a:1", "b:2"});
  CHECK(config.client_id == "x=y");
  CHECK(config.sasl.username == "CORP\\tom");
  CHECK(config.sasl.password == "p#1");
  CHECK(warnings<ClientConfig>(text).empty());
  CHECK(ClientConfig::from_properties({{"client.id", "a\\tb"}})->client_id == "a\\tb");
}

TEST_CASE("A comment or quotes that end up in a value draw a warning", "[config]") {
  CHECK_THAT(warnings<ConsumerConfig>("group.id=ledger # the old one").at(0), mentions("part of group.id"));
  CHECK_THAT(warnings<ConsumerConfig>("group.id=\"ledger\"").at(0), mentions("quotes"));
}

}  // namespace
}  // namespace weir::test::configs
