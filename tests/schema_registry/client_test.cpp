#include <atomic>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include <weir/schema_registry.hpp>

#include "tests/schema_registry_support/helpers.hpp"
#include "tests/schema_registry_support/registry_server.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {
namespace {

using namespace schema_registry;
using namespace std::chrono_literals;
using Reply = RegistryServer::Reply;
using Request = RegistryServer::Request;

const Schema text_schema{.text = R"("string")"};
const Schema long_schema{.text = R"("long")"};

TEST_CASE("a registry keeps versions, finds them and deletes them") {
  const RegistryServer server;
  const Client registry = GENERATE(true, false) ? fresh_registry() : Client::open(server.config()).value();
  const std::string subject = "a/b c?d#e%";
  const RegisteredSchema first = registry.register_schema(subject, text_schema).value();
  const RegisteredSchema second = registry.register_schema(subject, long_schema).value();
  CHECK(first.id != second.id);
  CHECK(registry.register_schema("other", text_schema)->id == first.id);
  CHECK(registry.subjects().value() == std::vector<std::string>{subject, "other"});
  CHECK(registry.versions(subject).value() == std::vector<std::int32_t>{1, 2});
  CHECK(registry.look_up(subject, long_schema)->value().version == 2);
  CHECK(registry.latest(subject)->value().id == second.id);
  CHECK(registry.schema(first.id)->value().schema == text_schema);
  CHECK(registry.schema(second.guid.value())->value().schema == long_schema);

  CHECK_FALSE(registry.schema(99).value());
  CHECK_FALSE(registry.look_up("other", long_schema).value());
  CHECK_FALSE(registry.version(subject, 3).value());
  CHECK_FALSE(registry.latest("none").value());
  CHECK(registry.versions("none")->empty());
  check_failure(registry.latest(".."), ErrorCode::service_refused, "name of a subject");
  check_failure(registry.register_schema("s", {.text = "{"}), ErrorCode::service_refused, "42201");
  check_failure(registry.register_schema("s", {.text = "\xff"}), ErrorCode::service_refused, "UTF-8");
  check_failure(registry.set_compatibility("", Compatibility::full), ErrorCode::service_refused, "always NONE");

  registry.delete_version(subject, 2).value();
  CHECK_FALSE(registry.look_up(subject, long_schema).value());
  CHECK(registry.schema(second.id).value());
  registry.delete_version(subject, 2, Deletion::permanent).value();
  CHECK_FALSE(registry.schema(second.id).value());
  registry.delete_subject("other").value();
  CHECK(registry.subjects()->size() == 1);
}

TEST_CASE("each login reaches the registry in its headers") {
  RegistryServer server;
  Config config = server.config();
  const auto headers_sent = [&] {
    Client::open(config)->subjects().value();
    return server.requests().back().headers;
  };
  SECTION("none") { CHECK_FALSE(headers_sent().contains("Authorization")); }
  SECTION("in the URL, unless there is another") {
    config.urls[0].insert(7, "u:p%2F@");
    CHECK(headers_sent().at("Authorization") == "Basic dTpwLw==");
    config.basic_auth_user_info = "a:b";
    CHECK(headers_sent().at("Authorization") == "Basic YTpi");
  }
  SECTION("in a header of the user's own, which replaces that of the URL") {
    config.urls[0].insert(7, "u:p@");
    config.request_headers["authorization"] = "Own x";
    CHECK(headers_sent().at("authorization") == "Own x");
    CHECK_FALSE(headers_sent().contains("Authorization"));
  }
  SECTION("a fixed token") {
    config.bearer_auth_token = "t";
    config.bearer_auth_logical_cluster = "lsrc-1";
    config.bearer_auth_identity_pool_id = "pool-1";
    const auto headers = headers_sent();
    CHECK(headers.at("Authorization") == "Bearer t");
    CHECK(headers.at("target-sr-cluster") == "lsrc-1");
    CHECK(headers.at("Confluent-Identity-Pool-Id") == "pool-1");
  }
  SECTION("a token from an issuer") {
    RegistryServer issuer;
    issuer.always(200, R"({"access_token":"issued","token_type":"Bearer","expires_in":300})");
    config.bearer_auth_oidc = {.token_endpoint_url = issuer.url() + "/token", .client_id = "a", .client_secret = "b"};
    CHECK(headers_sent().at("Authorization") == "Bearer issued");
  }
  SECTION("an issuer that refuses, or is out") {
    RegistryServer issuer;
    const bool refuses = GENERATE(true, false);
    issuer.always(refuses ? 401 : 503, R"({"error":"invalid_client"})");
    config.bearer_auth_oidc = {.token_endpoint_url = issuer.url() + "/token", .client_id = "a", .client_secret = "b"};
    config.max_retries = 0;
    check_failure(Client::open(config)->subjects(),
                  refuses ? ErrorCode::service_refused : ErrorCode::service_unavailable, "no token");
  }
}

TEST_CASE("a refused login is not repeated, and its secret stays out of errors and logs") {
  RegistryServer server;
  const int status = GENERATE(401, 403);
  server.follow([status](const Request& request) {
    return Reply{status, R"({"message":"hunter2 in )" + request.headers.at("Authorization") + R"("})"};
  });
  std::string said;
  Config config = server.config();
  config.urls[0].insert(7, "u:hunter2@");
  config.log_level = LogLevel::debug;
  config.log_sink = [&](const LogEvent& event) { said += event.message; };
  const auto result = Client::open(config)->schema(1);
  check_failure(result, ErrorCode::service_refused, std::to_string(status));
  CHECK(server.requests().size() == 1);
  CHECK_THAT(said + failure_of(result), mentions("GET") && !mentions("hunter2") && !mentions("dTpodW50"));
}

TEST_CASE("a registration that has lost a race in Apicurio is repeated") {
  RegistryServer server;
  server.follow([&](const auto&) -> std::optional<RegistryServer::Reply> {
    if (server.requests().size() > 1) return std::nullopt;
    return {{409, R"({"error_code":409,"message":"An artifact with ID 'a' in group 'null' already exists."})"}};
  });
  const auto registered = Client::open(server.config())->register_schema("a", long_schema);
  CHECK((registered ? "" : registered.error().message()) == "");
  CHECK(server.requests().size() == 2);
}

TEST_CASE("what is no registry's answer is an outage, and is retried") {
  const auto [status, body] = GENERATE(table<int, std::string>({
      {500, R"({"error_code":50001,"message":"store"})"},
      {503, R"({"error_code":40403})"},
      {429, ""},
      {408, ""},
      {404, "<html>Not found</html>"},
      {404, R"({"message":"no route"})"},
      {302, ""},
      {200, "<html>Please log in</html>"},
      {200, R"({"status":"ok"})"},
      {200, R"({"schema":7})"},
      {200, std::string(100'000, '[') + std::string(100'000, ']')},
  }));
  RegistryServer server;
  server.always(status, body);
  const Client registry = Client::open(server.config()).value();
  check_failure(registry.schema_of({.id = 1}), ErrorCode::service_unavailable, std::to_string(status));
  CHECK(server.requests().size() == 4);

  server.always(200, R"({"schema":"\"long\""})");
  CHECK(registry.schema_of({.id = 1})->schema == long_schema);
}

TEST_CASE("only the registry's word that an id is unknown makes a record bad") {
  RegistryServer server;
  Config config = server.config();
  config.missing_id_cache_ttl = 1h;
  const Client registry = Client::open(config).value();
  for (int i = 0; i < 2; ++i) check_failure(registry.schema_of({.id = 1}), ErrorCode::deserialization_failed, "id 1");
  CHECK(server.requests().size() == 1);
  registry.register_schema("s", text_schema).value();
  CHECK(registry.schema_of({.id = 1}));

  // As at a URL with a wrong path.
  server.always(404, R"({"error_code":404,"message":"HTTP 404 Not Found"})");
  check_failure(registry.schema_of({.id = 2}), ErrorCode::service_refused, "404");
  check_failure(registry.schema_of({.id = Uuid{{1}}}), ErrorCode::service_refused, "404");
}

TEST_CASE("bytes that only look like a GUID do not stop the users of a registry without GUIDs") {
  RegistryServer server;
  server.follow([](const Request& request) -> std::optional<Reply> {
    if (!request.target.starts_with("/schemas/guids/")) return std::nullopt;
    return Reply{404, R"({"error_code":404})"};
  });
  const Client registry = Client::open(server.config()).value();
  check_failure(registry.schema_of({.id = Uuid{{1}}}), ErrorCode::deserialization_failed, "has none");
  check_failure(registry.schema_of({.id = Uuid{{1}}, .is_in_header = true}), ErrorCode::service_refused, "has none");
}

TEST_CASE("a client goes on to the next URL, and stays there") {
  RegistryServer broken;
  broken.always(502, "");
  const RegistryServer working;
  Config config{.urls = {broken.url(), working.url() + "/"}, .max_retries = 0};
  const Client registry = Client::open(config).value();
  CHECK(registry.subjects());
  CHECK(registry.subjects());
  CHECK(broken.requests().size() == 1);
  CHECK(working.requests().back().target == "/subjects");
}

TEST_CASE("a stop or a timeout ends the wait for a registry") {
  RegistryServer server;
  std::stop_source stop;
  Config config = server.config();
  config.retries_wait = config.retries_max_wait = 1h;
  server.always(503, "");
  check_failure(Client::open(config)->subjects(1min), ErrorCode::service_unavailable, "503");

  config.log_level = LogLevel::info;
  config.log_sink = [&](const LogEvent&) { stop.request_stop(); };
  check_failure(Client::open(config)->subjects(stop.get_token()), ErrorCode::cancelled, "stopped");
}

TEST_CASE("threads that miss the same schema share a request, and each keeps its own stop") {
  RegistryServer server;
  std::promise<void> arrived;
  std::promise<void> released;
  server.follow([&, release = released.get_future().share()](const Request&) {
    arrived.set_value();
    release.wait();
    return Reply{200, R"({"schema":"\"long\""})"};
  });
  const Client registry = Client::open(server.config()).value();
  std::vector<std::future<bool>> readers(4);
  for (auto& reader : readers) reader = std::async(std::launch::async, [&] { return registry.schema(1)->has_value(); });
  arrived.get_future().wait();
  const std::stop_source stop;
  stop.request_stop();
  check_failure(registry.schema(1, stop.get_token()), ErrorCode::cancelled, "stopped");
  released.set_value();
  for (auto& reader : readers) CHECK(reader.get());
  CHECK(server.requests().size() == 1);
}

TEST_CASE("the cache of schemas is bounded") {
  RegistryServer server;
  server.always(200, R"({"schema":"\"long\""})");
  Config config = server.config();
  config.cache_capacity = 2;
  const Client registry = Client::open(config).value();
  for (const std::int32_t id : {1, 2, 1, 3, 1}) registry.schema(id).value();
  CHECK(server.requests().size() == 3);
  registry.schema(2).value();
  CHECK(server.requests().size() == 4);
}

TEST_CASE("references are resolved once each, in the order of their use") {
  const Client registry = fresh_registry();
  const auto using_these = [](const std::string& text, const std::vector<std::string>& names) {
    Schema schema{SchemaType::protobuf, text};
    for (const std::string& name : names) schema.references.push_back({name, name, 1});
    return schema;
  };
  registry.register_schema("base", using_these("B", {})).value();
  registry.register_schema("left", using_these("L", {"base"})).value();
  registry.register_schema("right", using_these("R", {"base"})).value();
  registry.delete_subject("base").value();
  std::string order;
  for (const auto& each : registry.resolve(using_these("T", {"left", "right"})).value().dependencies)
    order += each.text;
  CHECK(order == "BLR");
  check_failure(registry.resolve(using_these("T", {"gone"})), ErrorCode::service_refused, "leads nowhere");
}

TEST_CASE("a registry cannot make a client loop or grow without end") {
  RegistryServer server;
  const Client registry = Client::open(server.config()).value();
  const auto referring_to = [](int version) {
    return Reply{200, R"({"id":1,"schema":"x","references":[{"name":"n","subject":"s","version":)" +
                          std::to_string(version) + "}]}"};
  };
  SECTION("a cycle") {
    server.follow([&](const Request&) { return referring_to(1); });
    check_failure(registry.schema_of({.id = 1}), ErrorCode::service_refused, "cycle");
  }
  SECTION("an endless chain") {
    std::atomic<int> version = 0;
    server.follow([&](const Request&) { return referring_to(++version); });
    check_failure(registry.schema_of({.id = 1}), ErrorCode::service_refused, "100 deep");
  }
  SECTION("a huge answer") {
    server.always(200, std::string((16 << 20) + 1, ' '));
    check_failure(registry.schema(1), ErrorCode::service_refused, "more than");
  }
}

TEST_CASE("a registry is reached over mutual TLS, and only if it is trusted") {
  const TemporaryDirectory folder;
  const std::string stem = folder.path() / "own";
  output_of({.arguments = {"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                           "-subj", "/CN=registry", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", stem + ".key",
                           "-out", stem + ".pem"}});
  const RegistryServer server(stem);
  Config config = server.config();
  config.ssl = {.key_location = stem + ".key", .certificate_location = stem + ".pem"};
  check_failure(Client::open(config)->subjects(), ErrorCode::service_refused, "certificate");
  config.ssl.truststore_location = stem + ".pem";
  CHECK(failure_of(Client::open(config)->subjects()) == "success");
}

}  // namespace
}  // namespace weir::test
