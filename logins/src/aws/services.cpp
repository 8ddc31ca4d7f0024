#include "logins/src/aws/services.hpp"

#include <utility>
#include <vector>

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "client/src/config/text.hpp"
#include "client/src/host/host.hpp"
#include "logins/src/aws/signer.hpp"
#include "logins/src/http/http.hpp"

namespace weir::logins::aws {
namespace {

using client::Millis;

/// The text of the first element of that name. STS's answers are too plain to need a parser.
std::string element(const std::string& xml, std::string_view name) {
  const std::string tag = fmt::format("<{}>", name);
  const std::size_t at = xml.find(tag);
  if (at == std::string::npos) return {};
  const std::size_t begin = at + tag.size();
  const std::string text(client::trim(std::string_view(xml).substr(begin, xml.find('<', begin) - begin)));
  return absl::StrReplaceAll(text, {{"&lt;", "<"}, {"&gt;", ">"}, {"&quot;", "\""}, {"&apos;", "'"}, {"&amp;", "&"}});
}

Error sts_refusal(const Sts& sts, const http::Response& response, const std::vector<std::string>& secrets) {
  const std::string code = element(response.body, "Code");
  std::string cause = fmt::format("STS at {} answered with HTTP status {}", *http::shown(sts.url), response.status);
  for (const std::string& words : {code, element(response.body, "Message")}) {
    if (const std::string shown = safe_to_show(words, secrets); !shown.empty()) cause += ", " + shown;
  }
  // STS also calls a web identity's token invalid when it cannot reach that token's issuer, and its file gets renewed.
  if (response.is_passing_failure() || code.starts_with("Throttling") || code == "RequestLimitExceeded" ||
      code == "IDPCommunicationError" || code == "InvalidIdentityToken" || code == "ExpiredTokenException") {
    return {ErrorCode::service_unavailable, cause};
  }
  if (code.empty()) return {ErrorCode::service_refused, cause + "; check AWS_ENDPOINT_URL_STS"};
  return {
      ErrorCode::sasl_authentication_failed,
      cause + (code == "AccessDenied" ? "; check the role's trust policy and external id"
                                      : "; check the role, the credentials that ask for it, and this machine's clock")};
}

http::Request sts_request(const Sts& sts, const Role& role, http::Pairs fields) {
  const std::string session =
      role.session_name.empty() ? fmt::format("weir-{}", client::host().wall_time()) : role.session_name;
  fields.insert(fields.end(), {{"Version", "2011-06-15"},
                               {"RoleArn", role.arn},
                               {"RoleSessionName", session},
                               {"DurationSeconds", role.duration_seconds}});
  return {.method = "POST", .url = sts.url, .body = http::form(fields), .ssl = &sts.ssl};
}

Result<Credentials> ask_sts(const Sts& sts, const http::Request& request, const std::vector<std::string>& secrets,
                            const std::stop_token& stop) {
  const Result<http::Response> response = http::send(request, stop);
  if (!response) return response.error();
  if (!response->is_success()) return sts_refusal(sts, *response, secrets);
  Fields answer;
  for (const char* name : {"AccessKeyId", "SecretAccessKey", "SessionToken", "Expiration"}) {
    answer[name] = element(response->body, name);
  }
  return credentials_in(answer);
}

/// For a service on this machine or its link, which answers at once or not at all. `cure` is for a refusal.
Result<std::string> ask_nearby(http::Request request, std::string_view cure, const std::stop_token& stop) {
  request.bypasses_proxy = !request.url.starts_with("https");
  request.connect_timeout = Millis(2'000);
  request.timeout = Millis(5'000);
  Result<http::Response> response = http::send(request, stop);
  if (!response) return response.error();
  if (response->is_success()) return std::move(response->body);
  const std::string cause = fmt::format("it answered with HTTP status {}", response->status);
  if (response->is_passing_failure()) return Error(ErrorCode::service_unavailable, cause);
  return Error(ErrorCode::service_refused, fmt::format("{}; {}", cause, cure));
}

Result<Credentials> credentials_in_json(const Result<std::string>& body) {
  if (!body) return body.error();
  return credentials_in(parse_json_fields(*body).value_or(Fields()));
}

Result<Credentials> ask_instance(const std::string& url, const std::stop_token& stop) {
  const Result<std::string> token = ask_nearby(
      {.method = "PUT", .url = url + "/latest/api/token", .headers = {{"X-aws-ec2-metadata-token-ttl-seconds", "300"}}},
      "enable IMDSv2 on the instance, or give credentials in another way", stop);
  if (!token && token.error().code() == ErrorCode::service_unavailable) {
    return Error(ErrorCode::service_unavailable,
                 token.error().cause() +
                     "; off EC2, set AWS_PROFILE or AWS_ACCESS_KEY_ID, and in a container on EC2, "
                     "raise the instance's metadata hop limit to 2");
  }
  if (!token) return token.error();

  constexpr std::string_view cure = "attach an IAM role to the instance";
  http::Request request{.url = url + "/latest/meta-data/iam/security-credentials/",
                        .headers = {{"X-aws-ec2-metadata-token", std::string(client::trim(*token))}}};
  const Result<std::string> roles = ask_nearby(request, cure, stop);
  if (!roles) return roles.error();
  const std::string_view role = client::trim(std::string_view(*roles).substr(0, roles->find('\n')));
  if (role.empty()) return Error(ErrorCode::service_refused, fmt::format("it names no role; {}", cure));
  // A role's name may have these, and the service takes them as they are.
  request.url += absl::StrReplaceAll(http::escape(role), {{"%2B", "+"}, {"%3D", "="}, {"%2C", ","}, {"%40", "@"}});
  return credentials_in_json(ask_nearby(request, cure, stop));
}

}  // namespace

CredentialSource assumed_role(const Sts& sts, const Role& role, CredentialSource source) {
  const auto fetch = [sts, role, inner = std::move(source.fetch)](const std::stop_token& stop) -> Result<Credentials> {
    const Result<Credentials> own = inner(stop);
    if (!own) return own.error();
    http::Request request = sts_request(sts, role, {{"Action", "AssumeRole"}, {"ExternalId", role.external_id}});
    request.headers =
        sts_headers({*own, sts.region, client::host().wall_time()}, *http::parse_url(sts.url), request.body);
    return ask_sts(sts, request, {own->secret_access_key, own->session_token}, stop);
  };
  return {fmt::format("the role {} by way of {}", role.arn, source.name), fetch};
}

CredentialSource web_identity(const Sts& sts, const Role& role, const std::string& token_file) {
  const auto fetch = [sts, role, token_file](const std::stop_token& stop) -> Result<Credentials> {
    const Result<std::string> token = read_token_file("the web identity's token file", token_file);
    if (!token) return as_passing(token.error());
    const auto request =
        sts_request(sts, role, {{"Action", "AssumeRoleWithWebIdentity"}, {"WebIdentityToken", *token}});
    return ask_sts(sts, request, {*token}, stop);
  };
  return {fmt::format("the role {} by way of a web identity", role.arn), fetch};
}

CredentialSource container_agent(const std::string& url, const std::string& token, const std::string& token_file) {
  const auto fetch = [url, token, token_file](const std::stop_token& stop) -> Result<Credentials> {
    const Result<std::string> current =
        token_file.empty() ? token : read_text_file("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", token_file);
    if (!current) return as_passing(current.error());
    http::Request request{.url = url};
    if (!current->empty()) request.headers.emplace_back("Authorization", *current);
    auto body = ask_nearby(request, "check the task's or the pod's role, and AWS_CONTAINER_AUTHORIZATION_TOKEN", stop);
    if (body) return credentials_in_json(body);
    // On ECS, the path is all that it takes to get the credentials.
    const std::string path = http::parse_url(url)->path;
    return Error(body.error().code(),
                 path == "/" ? body.error().cause() : absl::StrReplaceAll(body.error().cause(), {{path, "/..."}}));
  };
  return {"the container's endpoint", fetch};
}

CredentialSource instance_metadata(const std::string& url) {
  return {"EC2's instance metadata, as no other source is set",
          [url](const std::stop_token& stop) { return ask_instance(url, stop); }};
}

}  // namespace weir::logins::aws
