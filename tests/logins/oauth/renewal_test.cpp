#include <thread>

#include "client/src/host/thread.hpp"
#include "tests/logins/oauth/issuer_rig.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using enum ErrorCode;

TEST_CASE_METHOD(IssuerRig, "A token is fetched anew at 80% of its life", "[oidc]") {
  const TokenCallback token = source(with_secret).value();
  CHECK(token({})->value == "t1");
  clock.advance(799s);
  CHECK(token({})->value == "t1");
  clock.advance(1s);
  CHECK(token({})->value == "t2");
}

TEST_CASE_METHOD(IssuerRig, "A token's life is what the issuer, the token or the config says", "[oidc]") {
  const auto [answer, line, fresh_for] = GENERATE(table<std::string, std::string, std::chrono::seconds>({
      {R"({"access_token":")" + jwt_until(100) + "\"}", "", 80s},
      // This machine's clock is ahead of the issuer's.
      {R"({"expires_in":100,"access_token":")" + jwt_until(-500) + "\"}", "", 80s},
      {R"({"id_token":"opaque","expires_in":null})", "", 48s},
      {R"({"access_token":"t","expires_in":100})", "sasl.login.refresh.window.factor=0.5", 50s},
      {R"({"access_token":"t","expires_in":100})", "sasl.login.refresh.window.factor=1", 90s},
      {R"({"access_token":"t","expires_in":1e300})", oauth_module("oauth.max.token.expiry.seconds=100"), 80s},
  }));
  CAPTURE(answer, line);
  server.always({200, answer});
  const TokenCallback token = source(with_secret + line).value();
  CHECK(token({}));
  clock.advance(fresh_for - 1ms);
  CHECK(token({}));
  CHECK(server.requests().size() == 1);
  clock.advance(1ms);
  CHECK(token({}));
  CHECK(server.requests().size() == 2);
}

TEST_CASE_METHOD(IssuerRig, "Clients with one config share one request and its token", "[oidc]") {
  std::vector<TokenCallback> clients(8);
  for (TokenCallback& each : clients) each = source(with_secret).value();
  std::vector<std::string> tokens(clients.size());
  {
    std::vector<client::Thread> threads;
    threads.reserve(clients.size());
    for (std::size_t i = 0; i < clients.size(); ++i) {
      threads.emplace_back(client::ThreadOptions{},
                           [&, i](const std::stop_token&) { tokens[i] = clients[i]({})->value; });
    }
  }
  CHECK(tokens == std::vector<std::string>(clients.size(), "t1"));
  CHECK(source(with_secret + "sasl.oauthbearer.scope=other").value()({})->value == "t2");
}

TEST_CASE_METHOD(IssuerRig, "A token is kept through a failure, but never handed out in its last moments", "[oidc]") {
  const auto [status, code] = GENERATE(table<int, ErrorCode>({{503, service_unavailable},
                                                              {404, service_unavailable},
                                                              {200, service_unavailable},
                                                              {401, sasl_authentication_failed}}));
  const TokenCallback token = source(with_secret).value();
  CHECK(token({})->value == "t1");
  server.always({status, "<html>"});
  clock.advance(969s);
  CHECK(token({})->value == "t1");
  CHECK(token({})->value == "t1");
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], mentions(server.url()) && mentions("the last one is used"));
  clock.advance(1s);
  failure_of(token({}), code);
  issue();
  clock.advance(1s);
  CHECK(token({})->value == "t2");
}

TEST_CASE_METHOD(IssuerRig, "An issuer that is down is asked after a pause that doubles", "[oidc]") {
  server.always({429, ""});
  const TokenCallback token = source(with_secret + "sasl.login.retry.backoff.max.ms=300").value();
  std::size_t requests = 0;
  for (const auto pause : {100ms, 200ms, 300ms, 300ms}) {
    CHECK(token({}).error().recovery() == Recovery::retry);
    clock.advance(pause - 1ms);
    CHECK_THAT(failure_of(token({}), service_unavailable), mentions("429"));
    CHECK(server.requests().size() == ++requests);
    clock.advance(1ms);
  }
  const RefusingPort port;
  CHECK_THAT(failure_of(source(with_secret + "sasl.oauthbearer.token.endpoint.url=" + port.url()).value()({}),
                        service_unavailable),
             mentions("cannot get a token from " + port.url()));
}

TEST_CASE_METHOD(IssuerRig, "A slow issuer's answer outlasts the login that asked for it", "[oidc]") {
  const TokenCallback hasty = source(with_secret, 8s).value();
  const TokenCallback patient = source(with_secret).value();
  server.hold();
  clock.skip_waits(true);
  CHECK_THAT(failure_of(hasty({}), service_unavailable), mentions(server.url()) && mentions("within 8000 ms"));
  // The logins that queued behind it do not each wait again.
  failure_of(hasty({}), service_unavailable);
  CHECK(clock.wall_time() == HeldClock::start + 8'000);
  server.release();
  CHECK(patient({})->value == "t1");
  CHECK(server.requests().size() == 1);

  server.hold();
  clock.advance(892s);
  CHECK(patient({})->value == "t1");
  CHECK(clock.wall_time() == HeldClock::start + 902'000);
}

TEST_CASE_METHOD(IssuerRig, "A stop ends the wait for a token, and the last owner ends the request", "[oidc]") {
  server.hold();
  std::stop_source stop;
  const std::jthread stopper([&] {
    server.await_requests(1);
    stop.request_stop();
  });
  failure_of(source(with_secret + "sasl.login.read.timeout.ms=3600000").value()(stop.get_token()), cancelled);
}

TEST_CASE_METHOD(IssuerRig, "A refusal has the issuer's reason and the cure, and no secret", "[oidc]") {
  const auto refusal = [&](int status, const std::string& body, ErrorCode code = sasl_authentication_failed) {
    server.always({status, body});
    const auto token = source(with_secret).value()({});
    std::string message = failure_of(token, code);
    CHECK((token.error().recovery() == Recovery::retry) == (code == service_unavailable));
    return message;
  };
  CHECK_THAT(refusal(401, R"({"error":"invalid_client","error_description":"Unknown\nclient"})"),
             mentions("401, invalid_client, Unknown") && mentions("id and secret") && !mentions("\n"));
  CHECK_THAT(refusal(400, R"({"error":"invalid_scope"})"), mentions("sasl.oauthbearer.scope"));
  CHECK_THAT(refusal(400, R"({"error":"invalid_client","error_description":"hunter2 is wrong"})"),
             mentions("invalid_client"));
  CHECK_THAT(refusal(401, R"({"error":")" + absl::Base64Escape("me:hunter2").substr(1) + "\"}"),
             mentions("401; check"));
  refusal(400, R"({"error":"temporarily_unavailable"})", service_unavailable);
  CHECK_THAT(refusal(404, "hunter2", service_refused), mentions("token.endpoint.url"));
  CHECK_THAT(refusal(200, R"({"token":"hunter2"})", service_refused), mentions("access_token"));
  refusal(200, std::string(500'000, '['), service_refused);
}

}  // namespace
}  // namespace weir::test
