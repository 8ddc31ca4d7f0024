#pragma once

#include <string>
#include <vector>

#include <fmt/core.h>
#include <unistd.h>

#include <weir/client_config.hpp>

#include "client/src/security/mechanisms.hpp"
#include "logins/src/base/text.hpp"
#include "tests/logins/http/rig.hpp"
#include "tests/logins/http/scripted_server.hpp"

namespace weir::test {

/// Every source of credentials is off, or is `server`, so no test can reach AWS, a metadata address or a user's keys.
/// The server's credentials are "AK1", "AK2" and so on, and expire at 01:00 on the clock's first day.
struct AwsRig {
  static constexpr const char* broker = "b-1.orders.abc123.c2.kafka.eu-west-1.amazonaws.com";

  AwsRig() {
    std::vector<std::string> inherited;
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string text = *entry;
      if (text.starts_with("AWS_")) inherited.push_back(text.substr(0, text.find('=')));
    }
    for (const std::string& name : inherited) variables.set(name, std::nullopt);
    variables.set("HOME", files.path(""));
    variables.set("AWS_CONFIG_FILE", files.path("config"));
    variables.set("AWS_SHARED_CREDENTIALS_FILE", files.path("credentials"));
    variables.set("AWS_EC2_METADATA_DISABLED", "true");
    variables.set("AWS_EC2_METADATA_SERVICE_ENDPOINT", server.url());
    variables.set("AWS_ENDPOINT_URL_STS", server.url());
    issue();
  }

  void issue() {
    server.follow([this](const Received& request) -> Answer {
      if (request.method == "PUT") return {200, "imds-token"};
      if (request.path.ends_with("security-credentials/")) return {200, "my+role\n"};
      const char* const answer =
          request.method == "POST"
              ? "<R><Credentials>\n<AccessKeyId>AK{}</AccessKeyId><SecretAccessKey>hunter2</SecretAccessKey>"
                "<SessionToken>\n  "
                "s/+=\n</SessionToken><Expiration>2030-01-01T01:00:00.000Z</Expiration></Credentials></R>"
              : R"({{"AccessKeyId":"AK{}","SecretAccessKey":"hunter2","Token":"s/+=","Expiration":"2030-01-01T01:00:00Z"}})";
      return {200, fmt::format(fmt::runtime(answer), ++issued)};
    });
  }

  void set_keys(const std::string& id) {
    variables.set("AWS_ACCESS_KEY_ID", id);
    variables.set("AWS_SECRET_ACCESS_KEY", "hunter2");
  }

  /// It dials no broker.
  static Result<SaslMechanismFactory> open_file(const std::string& text) {
    const std::string start = fmt::format("bootstrap.servers={}:9098\nsecurity.protocol=SASL_SSL\n", broker);
    return client::choose_mechanism(ClientConfig::from_properties(*Properties::parse(start + text, "a")).value(), {});
  }

  static Result<SaslMechanismFactory> open(const std::string& options = "", const std::string& more = "") {
    return open_file(fmt::format(
        "sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required {};\n"
        "sasl.client.callback.handler.class=software.amazon.msk.auth.iam.IAMClientCallbackHandler\n{}",
        options, more));
  }

  static Result<logins::Fields> payload(const Result<SaslMechanismFactory>& factory, const std::string& host = broker) {
    const auto message = factory.value()(host)->respond("", {});
    if (!message) return message.error();
    return logins::parse_json_fields(message->value()).value();
  }

  /// The access key that a login is signed with.
  static std::string signer(const Result<SaslMechanismFactory>& factory) {
    const std::string credential = payload(factory)->at("x-amz-credential");
    return credential.substr(0, credential.find('/'));
  }

  HeldClock clock;
  ScratchFiles files;
  int issued = 0;
  ScriptedServer server;
  ScopedVariables variables;
};

}  // namespace weir::test
