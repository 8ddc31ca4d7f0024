#pragma once

#include <string>
#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <weir/client_config.hpp>

#include "logins/src/oauth/token_source.hpp"
#include "tests/logins/http/rig.hpp"
#include "tests/logins/http/scripted_server.hpp"

namespace weir::test {

/// An issuer whose tokens are "t1", "t2" and so on, and last 1000 s.
struct IssuerRig {
  IssuerRig() { issue(); }

  void issue() {
    server.follow([this](const Received&) {
      return Answer{200, fmt::format(R"({{"access_token":"t{}","expires_in":1000}})", ++issued)};
    });
  }

  /// "$URL" stands for the issuer's endpoint, and "$DIR/" for the folder of `files`.
  ClientConfig client(const std::string& text) {
    const std::string filled =
        absl::StrReplaceAll(text, {{"$URL", server.url() + "/token"}, {"$DIR/", files.path("")}});
    const auto properties = Properties::parse("security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n" + filled, "a");
    return ClientConfig::from_properties(*properties,
                                         [this](const LogEvent& event) { warnings.emplace_back(event.message); })
        .value();
  }

  Result<TokenCallback> source(const std::string& text, client::Millis patience = client::Millis::max()) {
    const ClientConfig config = client(text);
    return logins::oidc_token_source(config.sasl.oidc, client::Logger(config, "test"), patience);
  }

  /// What the issuer is asked for a token.
  Received request_of(const std::string& text) {
    source(text).value()({}).value();
    return server.requests().back();
  }

  HeldClock clock;
  ScratchFiles files;
  int issued = 0;
  ScriptedServer server;
  std::vector<std::string> warnings;
};

inline const std::string endpoint_line = "sasl.oauthbearer.token.endpoint.url=$URL\n";
inline const std::string with_secret =
    endpoint_line + "sasl.oauthbearer.client.id=me\nsasl.oauthbearer.client.secret=hunter2\n";

inline std::string oauth_module(const std::string& options) {
  return "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required " + options +
         ";\n";
}

/// It expires that many seconds after the clock's start.
inline std::string jwt_until(int seconds) {
  return "e30." + absl::WebSafeBase64Escape(fmt::format(R"({{"exp":{}}})", HeldClock::start / 1'000 + seconds)) + ".x";
}

}  // namespace weir::test
