#include "logins/src/http/http.hpp"

#include <thread>

#include "tests/logins/http/rig.hpp"
#include "tests/logins/http/scripted_server.hpp"

namespace weir::test {
namespace {

using enum ErrorCode;

TEST_CASE("A request arrives as it was made, and any status is a response", "[http]") {
  ScriptedServer server;
  server.always({418, std::string("a\0b", 3)});
  const std::string body(5'000, 'x');
  const auto response = http::send(
      {.method = "PUT", .url = server.url() + "/p?q=1", .headers = {{"Content-Type", "a/b"}}, .body = body}, {});
  CHECK(response->status == 418);
  CHECK(response->body == std::string("a\0b", 3));
  const Received received = server.requests().at(0);
  CHECK(received.method + received.path + received.fields.at("q") == "PUT/p1");
  CHECK(received.headers.at("content-type") == "a/b");
  CHECK(received.body == body);
}

TEST_CASE("Credentials follow no redirect, and loopback takes no proxy", "[http]") {
  ScriptedServer server;
  const ScriptedServer other;
  ScopedVariables variables;
  variables.set("http_proxy", other.url());
  variables.set("no_proxy", std::nullopt);
  server.always({.status = 302, .location = other.url()});
  CHECK(http::send({.url = server.url()}, {})->status == 302);
  CHECK(other.requests().empty());
}

TEST_CASE("A bad URL or header is refused before anything is sent", "[http]") {
  const ScriptedServer server;
  const ScratchFiles files;
  for (const std::string& url :
       {"file://" + files.write("a", "hunter2"), std::string("hunter2"), server.url() + "/a b"}) {
    CHECK_THAT(failure_of(http::send({.url = url}, {}), invalid_config), mentions("http://"));
  }
  CHECK_THAT(failure_of(http::send({.url = server.url(), .headers = {{"A", "hunter2\r\nB: c"}}}, {}), invalid_config),
             mentions("line break"));
  CHECK(server.requests().empty());
}

TEST_CASE("An outage is worth a retry, and its error has no part of the URL that may be secret", "[http]") {
  const RefusingPort port;
  const std::string url = "http://me:hunter2@" + port.url().substr(7) + "/token?key=hunter2#hunter2";
  const auto response = http::send({.url = url}, {});
  CHECK_THAT(failure_of(response, service_unavailable), mentions(port.url() + "/token: "));
  CHECK(response.error().recovery() == Recovery::retry);
}

TEST_CASE("A response may reach its limit, and no more", "[http]") {
  ScriptedServer server;
  server.always({200, std::string(100'000, 'x')});
  CHECK(http::send({.url = server.url(), .max_response_bytes = 100'000}, {}));
  CHECK_THAT(failure_of(http::send({.url = server.url(), .max_response_bytes = 99'999}, {}), service_refused),
             mentions("99999 bytes"));
}

TEST_CASE("A request to a silent server ends at its timeout or on a stop", "[http]") {
  ScriptedServer server;
  server.hold();
  std::stop_source stop;
  const std::jthread stopper([&] {
    server.await_requests(1);
    stop.request_stop();
  });
  failure_of(http::send({.url = server.url(), .timeout = std::chrono::hours(1)}, stop.get_token()), cancelled);
  failure_of(http::send({.url = server.url(), .timeout = client::Millis(20)}, {}), service_unavailable);
}

TEST_CASE("TLS trusts the given authority or else the system's, and checks the name", "[http]") {
  const ScratchFiles files;
  files.certify("server");
  files.certify("other", "DNS:other.invalid");
  const ScriptedServer server({files.path("server.pem"), files.path("server.key")});
  const auto get = [](const ScriptedServer& from, const SslConfig& ssl) {
    return http::send({.url = from.url(), .ssl = &ssl}, {});
  };
  CHECK(get(server, {.truststore_location = files.path("server.pem")}));
  CHECK(get(server, {.certificate_verification = false}));
  failure_of(get(server, {}), tls_failed);
  CHECK_THAT(failure_of(get(server, {.truststore_location = files.path("none")}), invalid_config), mentions("none"));

  ScopedVariables variables;
  variables.set("SSL_CERT_FILE", files.path("server.pem"));
  CHECK(get(server, {}));
  failure_of(get(server, {.truststore_location = files.path("other.pem")}), tls_failed);

  const ScriptedServer misnamed({files.path("other.pem"), files.path("other.key")});
  failure_of(get(misnamed, {.truststore_location = files.path("other.pem")}), tls_failed);
  CHECK(get(misnamed, {.truststore_location = files.path("other.pem"), .endpoint_identification = false}));
}

TEST_CASE("TLS shows the client's certificate, and reads its files for each request", "[http]") {
  const ScratchFiles files;
  for (const char* name : {"server", "known", "me"}) files.certify(name);
  const ScriptedServer server({files.path("server.pem"), files.path("server.key"), files.path("known.pem")});
  const SslConfig ssl{.truststore_location = files.path("server.pem"),
                      .key_location = files.path("me.key"),
                      .certificate_location = files.path("me.pem")};
  CHECK(!http::send({.url = server.url(), .ssl = &ssl}, {}));
  CHECK(server.requests().empty());
  std::filesystem::rename(files.path("known.key"), files.path("me.key"));
  std::filesystem::rename(files.path("known.pem"), files.path("me.pem"));
  CHECK(http::send({.url = server.url(), .ssl = &ssl}, {}));
}

TEST_CASE("Forms and URLs are taken apart and put together", "[http]") {
  CHECK(http::form({{"a", "b c+&=\u00E9~"}, {"none", ""}, {"d", "e"}}) == "a=b%20c%2B%26%3D%C3%A9~&d=e");
  CHECK(http::unescape("a%20b+") == "a b+");
  const http::Url url = http::parse_url("HTTPS://me@[::1]:8/a?b").value();
  CHECK(url.uses_tls);
  CHECK(url.host + ' ' + url.port + ' ' + url.path == "[::1] 8 /a");
  CHECK(url.is_loopback());
  CHECK(!http::parse_url("http://127.0.0.1.invalid")->is_loopback());
}

}  // namespace
}  // namespace weir::test
