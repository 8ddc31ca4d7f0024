#include "schema_registry/src/client/rest.hpp"

#include <algorithm>
#include <utility>

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "client/src/config/text.hpp"
#include "client/src/host/condition.hpp"
#include "client/src/user_code.hpp"
#include "schema_registry/src/client/text.hpp"
#include "schema_registry/src/errors.hpp"

namespace weir::schema_registry {
namespace {

using client::Millis;

constexpr std::size_t max_answer_bytes = std::size_t{16} << 20;
constexpr const char* media_type = "application/vnd.schemaregistry.v1+json";

Error outage(std::string cause) { return {ErrorCode::service_unavailable, std::move(cause)}; }

/// Sorts the failure of an exchange or a login into the three kinds that callers tell apart.
Error classified(const Error& error) {
  if (error.code() == ErrorCode::cancelled) return error;
  const bool may_pass = error.recovery() == Recovery::retry && error.code() != ErrorCode::tls_failed;
  return may_pass ? outage(error.cause()) : refusal(error.cause());
}

std::string url_of(std::string base, const Call& call) {
  while (base.ends_with('/')) base.pop_back();
  for (const std::string& part : call.path) base += "/" + http::escape(part);
  return call.query.empty() ? base : base + "?" + call.query;
}

bool is_login(const std::pair<std::string, std::string>& header) {
  return client::same_word(header.first, "Authorization");
}

/// What a server says about a failure. Some repeat the request's headers.
std::string message_in(const Json& body, const http::Request& request) {
  const auto found = body.find("message");
  if (found == body.end() || !found->is_string()) return {};
  auto message = found->get<std::string>();
  const auto hide = [&message](const std::string& secret) {
    if (!secret.empty()) absl::StrReplaceAll({{secret, "..."}}, &message);
  };
  for (const auto& [name, value] : request.headers) {
    if (!is_login({name, value})) continue;
    const std::string credentials = value.substr(value.find(' ') + 1);
    hide(credentials);
    if (std::string login; value.starts_with("Basic ") && absl::Base64Unescape(credentials, &login)) {
      hide(login.substr(login.find(':') + 1));
    }
  }
  constexpr std::size_t longest = 2000;
  return ": " + (message.size() > longest ? message.substr(0, longest) + "..." : message);
}

/// Apicurio says so to one of two clients that register a new schema at the same moment, even under two subjects.
bool has_lost_race(int status, std::string_view message) {
  return status == 409 && message.starts_with(": An artifact with ID ") && message.ends_with(" already exists.");
}

Result<Outcome> interpret(const http::Request& request, const http::Response& response, const Rest::BodyReader& read) {
  const Json body = Json::parse(response.body, nullptr, false);
  const int status = response.status;
  const auto stranger = [status] { return outage(fmt::format("its answer (HTTP {}) is not a registry's", status)); };
  if (response.is_success()) {
    if (body.is_discarded()) return stranger();
    try {
      read(body);
      return Outcome();
    } catch (const Exception& refused) {
      return refused.error();
    } catch (const std::exception&) {
      return stranger();
    }
  }
  const std::string message = message_in(body, request);
  if (status == 401) return refusal(fmt::format("the login is missing or wrong (HTTP 401){}", message));
  if (status == 403) return refusal(fmt::format("the login lacks the permission (HTTP 403){}", message));
  if (response.is_passing_failure() || has_lost_race(status, message))
    return outage(fmt::format("it answers HTTP {}{}", status, message));
  const auto code = body.find("error_code");
  if (status / 100 != 4 || code == body.end() || !code->is_number_integer()) return stranger();
  const int number = code->get<int>();
  const char* const verdict = status == 409 ? "it is incompatible with an earlier version" : "the registry refuses";
  return Outcome({status, number, refusal(fmt::format("{} (HTTP {}, error {}){}", verdict, status, number, message))});
}

/// The "user:password" of a URL, decoded. Empty if it has none.
std::string login_in(std::string_view url) {
  const std::size_t at = url.rfind('@');
  if (at == std::string_view::npos) return {};
  const std::size_t start = url.find("://") + 3;
  return percent_decoded(url.substr(start, at - start));
}

}  // namespace

Deadline::Deadline(const Wait& wait)
    : time(wait.timeout() ? client::after(client::host().now(), *wait.timeout()) : client::never), stop(wait.stop()) {}

Wait Deadline::rest() const { return time == client::never ? Wait(stop) : Wait(time - client::host().now(), stop); }

Rest::Rest(Config config, TokenCallback tokens, client::Logger log)
    : config_(std::move(config)), tokens_(std::move(tokens)), log_(std::move(log)) {
  const std::string& first = config_.urls.front();
  if (first.starts_with(mock_scheme)) mock_ = mock_registry(first.substr(mock_scheme.size()));
}

Result<Outcome> Rest::call(const Call& call, const BodyReader& read, const Deadline& deadline) {
  // A URL cannot hold these, so the request would go to another resource.
  if (std::ranges::any_of(call.path, [](const auto& part) { return part.empty() || part == "." || part == ".."; })) {
    return refusal(R"(the name of a subject must not be empty, "." or "..")");
  }
  if (mock_) return interpret({}, mock_(call), read);

  Millis ceiling = std::min(config_.retries_wait, config_.retries_max_wait);
  for (std::int32_t retries = 0;; ++retries) {
    Result<Outcome> outcome = try_each_url(call, read, deadline);
    if (outcome || outcome.error().code() != ErrorCode::service_unavailable) return outcome;
    if (retries == config_.max_retries) return outcome;
    // At random, so that the clients of a registry that comes back do not all call at once.
    const Millis pause = ceiling / 2 + Millis(client::host().random() % (ceiling.count() / 2 + 1));
    const client::Time resume = client::after(client::host().now(), pause);
    if (resume >= deadline.time) return outcome;
    log_.info("trying again in {} ms: {}", pause.count(), outcome.error().cause());
    client::pause_until(resume, deadline.stop);
    ceiling = std::min(ceiling * 2, config_.retries_max_wait);
  }
}

Result<Outcome> Rest::try_each_url(const Call& call, const BodyReader& read, const Deadline& deadline) {
  if (deadline.stop.stop_requested()) return Error(ErrorCode::cancelled, "the request to the registry was stopped");
  const Result<http::Request> common = request_with_login(deadline.stop);
  if (!common) return classified(common.error()).with_context("there is no token for the registry");

  // One server's refusal, as with an expired certificate, counts only if no other might still say yes.
  bool all_refuse = true;
  std::string causes;
  const std::size_t first = preferred_;
  for (std::size_t i = 0; i < config_.urls.size(); ++i) {
    const std::size_t index = (first + i) % config_.urls.size();
    const std::string server = http::shown(config_.urls[index]).value();
    http::Request request = *common;
    request.method = call.method;
    request.url = url_of(server, call);
    request.body = call.body;
    request.timeout = std::clamp(deadline.rest().timeout().value_or(request.timeout), Millis(1), request.timeout);
    const std::string login =
        config_.basic_auth_user_info.empty() ? login_in(config_.urls[index]) : config_.basic_auth_user_info;
    if (!login.empty() && std::ranges::none_of(request.headers, is_login)) {
      request.headers.emplace_back("Authorization", "Basic " + absl::Base64Escape(login));
    }

    const Result<http::Response> response = http::send(request, deadline.stop);
    if (response) log_.debug("{} {}: HTTP {}", request.method, request.url, response->status);
    Result<Outcome> outcome = response ? interpret(request, *response, read) : classified(response.error());
    if (outcome) preferred_ = index;
    if (outcome || outcome.error().code() == ErrorCode::cancelled) return outcome;
    all_refuse = all_refuse && outcome.error().code() == ErrorCode::service_refused;
    causes += fmt::format("{}{}{}", i > 0 ? "; " : "", response ? server + ": " : "", outcome.error().cause());
  }
  return all_refuse ? refusal("the registry cannot be used: " + causes) : outage("the registry is out: " + causes);
}

Result<http::Request> Rest::request_with_login(const std::stop_token& stop) const {
  http::Request request{
      .headers = {{"Accept", fmt::format("{}, application/json", media_type)}, {"Content-Type", media_type}},
      .ssl = &config_.ssl,
      .connect_timeout = config_.http_connect_timeout,
      .timeout = config_.http_connect_timeout + config_.http_read_timeout,
      .max_response_bytes = max_answer_bytes};
  request.headers.insert(request.headers.end(), config_.request_headers.begin(), config_.request_headers.end());
  Result<OAuthToken> token = OAuthToken();
  if (tokens_) {
    if (auto ran = client::run_user_code("the token callback", [&] { token = tokens_(stop); }); !ran) {
      return ran.error();
    }
    if (!token) return token.error();
    request.headers.emplace_back("Authorization", "Bearer " + token->value);
  }
  const auto add = [&](const char* header, const std::string& configured, const char* extension) {
    const std::string& value = configured.empty() ? token->extensions[extension] : configured;
    if (!value.empty()) request.headers.emplace_back(header, value);
  };
  add("target-sr-cluster", config_.bearer_auth_logical_cluster, "logicalCluster");
  add("Confluent-Identity-Pool-Id", config_.bearer_auth_identity_pool_id, "identityPoolId");
  return request;
}

}  // namespace weir::schema_registry
