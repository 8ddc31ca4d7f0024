#include <thread>

#include <absl/strings/escaping.h>

#include "tests/logins/aws/aws_rig.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using enum ErrorCode;

std::string keys_lines(const std::string& id) {
  return "aws_access_key_id = " + id + "\naws_secret_access_key=hunter2\n";
}

TEST_CASE_METHOD(AwsRig, "AWS_MSK_IAM sends one message, signed for the broker and its region", "[aws]") {
  set_keys("ENV");
  variables.set("AWS_REGION", "us-east-2");
  const auto factory = open("awsDebugCreds=true");
  logins::Fields fields = *payload(factory);
  CHECK(fields.extract("x-amz-signature").mapped().size() == 64);
  CHECK(fields == logins::Fields{{"version", "2020_10_22"},
                                 {"host", broker},
                                 {"user-agent", "weir"},
                                 {"action", "kafka-cluster:Connect"},
                                 {"x-amz-algorithm", "AWS4-HMAC-SHA256"},
                                 {"x-amz-credential", "ENV/20300101/eu-west-1/kafka-cluster/aws4_request"},
                                 {"x-amz-date", "20300101T000000Z"},
                                 {"x-amz-expires", "900"},
                                 {"x-amz-signedheaders", "host"}});
  const auto mechanism = (*factory)(broker);
  CHECK(mechanism->respond("", {})->has_value());
  CHECK(!mechanism->respond(R"({"version":"2020_10_22"})", {})->has_value());

  const std::string own_name = "bootstrap.servers=kafka.invalid";
  CHECK_THAT(payload(open("", own_name), "kafka.invalid")->at("x-amz-credential"), mentions("/us-east-2/"));
  variables.set("AWS_REGION", std::nullopt);
  CHECK_THAT(failure_of(open("", own_name), invalid_config), mentions("set AWS_REGION"));
}

TEST_CASE_METHOD(AwsRig, "AWS's file for OAUTHBEARER sends a presigned URL", "[aws]") {
  files.write("credentials", "[dev]\n" + keys_lines("DEV") + "aws_session_token=a/b");
  const auto factory = open_file(
      "sasl.mechanism=OAUTHBEARER\n"
      "sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler\n"
      "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
      "awsProfileName=dev;");
  const std::string message = (*factory)(broker)->respond("", {})->value();
  const std::string start = "n,,\1auth=Bearer ";
  std::string url;
  REQUIRE(absl::WebSafeBase64Unescape(message.substr(start.size(), message.size() - start.size() - 2), &url));
  CHECK_THAT(url, mentions("https://kafka.eu-west-1.amazonaws.com/?Action=kafka-cluster%3AConnect&") &&
                      mentions("Credential=DEV%2F") && mentions("Security-Token=a%2Fb&"));
}

TEST_CASE_METHOD(AwsRig, "Credentials come from the first source that is configured", "[aws]") {
  CHECK_THAT(failure_of(open(), invalid_config), mentions("no AWS credentials"));

  variables.set("AWS_EC2_METADATA_DISABLED", "false");
  CHECK(signer(open()) == "AK1");
  CHECK(server.requests().at(0).headers.contains("x-aws-ec2-metadata-token-ttl-seconds"));
  CHECK(server.requests().at(2).headers.at("x-aws-ec2-metadata-token") == "imds-token");
  CHECK(server.requests().at(2).path == "/latest/meta-data/iam/security-credentials/my+role");

  variables.set("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.url() + "/task");
  variables.set("AWS_CONTAINER_AUTHORIZATION_TOKEN", "fixed");
  files.write("config", "[default]\nregion=us-west-2");
  CHECK(payload(open())->at("x-amz-security-token") == "s/+=");
  CHECK(server.requests().back().headers.at("authorization") == "fixed");
  variables.set("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", files.write("pod", "filed\n"));
  CHECK(signer(open()) == "AK3");
  CHECK(server.requests().back().headers.at("authorization") == "filed");

  files.write("credentials", "[default]\n" + keys_lines("DEFAULT") + "[dev]\n" + keys_lines("DEV"));
  CHECK(signer(open()) == "DEFAULT");
  variables.set("AWS_PROFILE", "dev");
  CHECK(signer(open()) == "DEV");

  variables.set("AWS_WEB_IDENTITY_TOKEN_FILE", files.write("web", "a.b.c\n"));
  variables.set("AWS_ROLE_ARN", "arn:web");
  CHECK(signer(open()) == "AK4");
  const Received request = server.requests().back();
  CHECK(request.fields.at("Action") + request.fields.at("RoleArn") + request.fields.at("WebIdentityToken") ==
        "AssumeRoleWithWebIdentityarn:weba.b.c");
  CHECK(!request.headers.contains("authorization"));

  set_keys("ENV");
  CHECK(signer(open()) == "ENV");
  CHECK(signer(open("awsProfileName=default")) == "DEFAULT");
}

TEST_CASE_METHOD(AwsRig, "The shared files are read as people save them, and again when they change", "[aws]") {
  variables.set("AWS_CONFIG_FILE", std::nullopt);
  std::filesystem::create_directory(files.path(".aws"));
  files.write(".aws/config",
              "\uFEFF# mine\r\n[sso-session default]\r\nsso_start_url=x\r\n[ profile  default ] ; note\r\n"
              "  AWS_Access_Key_Id = CONFIG # old\r\n  aws_secret_access_key = a#b\r\n  s3 =\r\n    aws_access_key_id "
              "= no\r\n");
  const auto factory = open();
  CHECK(signer(factory) == "CONFIG");
  files.write("credentials", "[default]\n" + keys_lines("NEW"));
  clock.advance(1min);
  CHECK(signer(factory) == "NEW");
}

TEST_CASE_METHOD(AwsRig, "Roles are assumed along a chain of profiles, and then by the JAAS options", "[aws]") {
  files.write("config",
              "[profile outer]\nrole_arn=arn:outer\nsource_profile=inner\nexternal_id=e\nduration_seconds=900\n"
              "[profile inner]\nrole_arn=arn:inner\nsource_profile=inner\n" +
                  keys_lines("BASE"));
  CHECK(signer(open("awsProfileName=outer awsRoleArn='arn:last' awsRoleSessionName=n awsRoleExternalId=x "
                    "awsStsRegion=us-west-2")) == "AK2");
  const std::vector<Received> requests = server.requests();
  REQUIRE(requests.size() == 2);
  CHECK_THAT(requests[0].headers.at("authorization"), mentions("=BASE/20300101/us-west-2/sts/"));
  CHECK(requests[0].fields.at("RoleArn") + requests[0].fields.at("ExternalId") +
            requests[0].fields.at("DurationSeconds") ==
        "arn:outere900");
  CHECK_THAT(requests[1].headers.at("authorization"), mentions("=AK1/"));
  CHECK(requests[1].headers.at("x-amz-security-token") == "s/+=");
  CHECK(requests[1].body == "Action=AssumeRole&ExternalId=x&Version=2011-06-15&RoleArn=arn%3Alast&RoleSessionName=n");

  CHECK(signer(open("awsProfileName=inner")) == "AK3");
  CHECK(signer(open("awsRoleArn=r awsRoleAccessKeyId=OWN awsRoleSecretAccessKey=hunter2")) == "AK4");
  CHECK_THAT(server.requests().back().headers.at("authorization"), mentions("=OWN/20300101/eu-west-1/"));
}

TEST_CASE_METHOD(AwsRig, "A source that is set but cannot serve is an error, though a later one could", "[aws]") {
  variables.set("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.url());
  for (const auto& [lines, advice] : std::vector<std::pair<std::string, std::string>>{
           {"sso_session=corp", "SSO"},
           {"role_arn=r\nsource_profile=sso\n[profile sso]\nsso_start_url=u", "\"sso\" signs in with SSO"},
           {"role_arn=r\nsource_profile=default\nmfa_serial=m", "mfa_serial"},
           {"role_arn=r\nsource_profile=default", "circle"},
           {"role_arn=r\nsource_profile=gone", "\"gone\" is not in"},
           {"role_arn=r", "either source_profile or credential_source"},
           {"role_arn=r\ncredential_source=Environment", "which has none"},
           {"role_arn=r\nweb_identity_token_file=" + files.path("none"), "No such file"},
           {"web_identity_token_file=t", "no role_arn"},
           {"aws_secret_access_key=hunter2", "must both be set"},
           {"hunter2", "config:2: "},
           {"export AWS_ACCESS_KEY_ID=a\nexport AWS_SECRET_ACCESS_KEY=hunter2", "without \"export\""},
           {"aws_session_token=hunter2", "aws_access_key_id = "},
       }) {
    CAPTURE(lines);
    files.write("config", "[default]\n" + lines);
    CHECK_THAT(failure_of(open(), invalid_config), mentions(advice));
  }
  files.write("config", "");
  files.write("credentials", "[profile default]\n" + keys_lines("A"));
  CHECK_THAT(failure_of(open(), invalid_config), mentions("[default]"));
  files.write("credentials", "");
  files.write("config", "[profile bare]\nregion=eu-west-1");
  CHECK_THAT(failure_of(open("awsProfileName=bare"), invalid_config), mentions("has no credentials"));
  CHECK_THAT(failure_of(open("awsProfileName=gone"), invalid_config),
             mentions("no such profile") && mentions(files.path("config")) && mentions(files.path("credentials")) &&
                 mentions("[profile NAME]"));
  variables.set("AWS_WEB_IDENTITY_TOKEN_FILE", files.write("web", "t"));
  CHECK_THAT(failure_of(open(), invalid_config), mentions("AWS_ROLE_ARN"));
  variables.set("AWS_SECRET_ACCESS_KEY", "hunter2");
  CHECK_THAT(failure_of(open(), invalid_config), mentions("AWS_ACCESS_KEY_ID"));
  CHECK(server.requests().empty());
}

TEST_CASE_METHOD(AwsRig, "Passing over a missing file or a profile without credentials draws a warning", "[aws]") {
  variables.set("AWS_EC2_METADATA_DISABLED", "false");
  const auto warnings = [] {
    std::string all;
    ClientConfig config{.bootstrap_servers = {broker}, .sasl = {.mechanism = "AWS_MSK_IAM"}};
    config.log_sink = [&all](const LogEvent& event) { all += event.message; };
    client::choose_mechanism(config, client::Logger(config, "test")).value();
    return all;
  };
  files.write("config", "");
  CHECK_THAT(warnings(), mentions("AWS_SHARED_CREDENTIALS_FILE") && mentions("instance"));
  files.write("credentials", "");
  CHECK(warnings() == "");
  files.write("config", "[default]\nregion=eu-west-1");
  CHECK_THAT(warnings(), mentions("\"default\" has no credentials"));
  set_keys("ENV");
  CHECK(warnings() == "");
}

TEST_CASE_METHOD(AwsRig, "Credentials are shared, renewed before they expire, and kept through an outage", "[aws]") {
  variables.set("AWS_CONTAINER_CREDENTIALS_FULL_URI", server.url() + "/hunter2");
  const auto factory = open();
  CHECK(signer(factory) == "AK1");
  clock.advance(47min);
  CHECK(signer(open()) == "AK1");
  clock.advance(1min);
  CHECK(signer(factory) == "AK2");
  server.always({500, ""});
  clock.advance(11min);
  CHECK(signer(factory) == "AK2");
  clock.advance(1min);
  CHECK_THAT(failure_of(payload(factory), service_unavailable), mentions("the container's endpoint"));

  const RefusingPort port;
  variables.set("AWS_CONTAINER_CREDENTIALS_FULL_URI", port.url() + "/hunter2");
  CHECK_THAT(failure_of(payload(open("awsStsRegion=other")), service_unavailable), mentions(port.url()));
}

TEST_CASE_METHOD(AwsRig, "A refusal by STS or the instance names the source and the cure", "[aws]") {
  variables.set("AWS_EC2_METADATA_DISABLED", "false");
  server.follow([](const Received& request) { return Answer{request.method == "PUT" ? 200 : 404, "t"}; });
  CHECK_THAT(failure_of(payload(open()), service_refused), mentions("attach an IAM role"));

  set_keys("ENV");
  variables.set("AWS_SESSION_TOKEN", "hunter2-session");
  const auto refusal = [&](int status, const char* name, const char* message, ErrorCode code) {
    server.always({status, fmt::format("<Error><Code>{}</Code><Message>{}</Message></Error>", name, message)});
    return failure_of(payload(open("awsRoleArn='arn:r'")), code);
  };
  CHECK_THAT(
      refusal(403, "AccessDenied", "not &quot;you&quot;", sasl_authentication_failed),
      mentions("the role arn:r by way of the environment") && mentions("not \"you\"") && mentions("trust policy"));
  CHECK_THAT(refusal(403, "SignatureDoesNotMatch", "token:hunter2-sess", sasl_authentication_failed),
             mentions("SignatureDoesNotMatch"));
  refusal(400, "Throttling", "", service_unavailable);
}

TEST_CASE_METHOD(AwsRig, "A credential_process is run, limited and stopped, and nothing of it is shown", "[aws]") {
  const auto running = [&](const std::string& script) {
    files.write("config", "[default]\ncredential_process = sh \"" + files.write("my script", script) + "\" hunter2");
    return open();
  };
  CHECK(signer(running(R"(echo '{"Version": 1, "AccessKeyId": "RUN", "SecretAccessKey": "s"}')")) == "RUN");
  CHECK_THAT(failure_of(payload(running("echo $1; echo $1 >&2; exit 3")), service_unavailable), mentions("status 3"));
  CHECK_THAT(failure_of(payload(running("exit 127")), service_refused), mentions("credential_process"));
  CHECK_THAT(failure_of(payload(running("echo $1")), service_refused), mentions("Version"));
  CHECK_THAT(failure_of(payload(running("yes")), service_refused), mentions("1 MiB"));

  output_of({{"mkfifo", files.path("started")}});
  const auto endless = running("echo > " + files.path("started") + "; sleep 3600");
  std::stop_source stop;
  const std::jthread stopper([&] {
    std::ifstream(files.path("started")).get();
    stop.request_stop();
  });
  failure_of((*endless)(broker)->respond("", stop.get_token()), cancelled);
}

}  // namespace
}  // namespace weir::test
