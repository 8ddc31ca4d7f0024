#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include <weir/schema_registry/client.hpp>

#include "client/src/security/tls_context.hpp"
#include "logins/src/oauth/token_source.hpp"
#include "schema_registry/src/client/answer_cache.hpp"
#include "schema_registry/src/client/config.hpp"
#include "schema_registry/src/client/rest.hpp"
#include "schema_registry/src/client/rules.hpp"
#include "schema_registry/src/errors.hpp"

namespace weir::schema_registry {
namespace {

using Codes = std::initializer_list<int>;

Result<TokenCallback> tokens_for(const Config& config, const client::Logger& log) {
  if (config.bearer_auth_oidc) return logins::oidc_token_source(*config.bearer_auth_oidc, log);
  if (config.bearer_auth_token.empty()) return config.bearer_auth_token_callback;
  return TokenCallback([token = OAuthToken{config.bearer_auth_token}](const std::stop_token&) { return token; });
}

/// A request with a schema as its body.
Result<Call> post(std::vector<std::string> path, const Schema& schema, const SerdeConfig& config) {
  try {
    return Call{"POST", std::move(path), config.normalize_schemas ? "normalize=true" : "", to_message(schema).dump()};
  } catch (const Json::type_error&) {
    return refusal("the schema is not UTF-8");
  }
}

Call get_by_id(const SchemaId& id) {
  if (const Uuid* guid = std::get_if<Uuid>(&id)) return {.path = {"schemas", "guids", guid_text(*guid)}};
  return {.path = {"schemas", "ids", std::to_string(std::get<std::int32_t>(id))}};
}

Call on_config(std::string method, std::string_view subject) {
  Call call{std::move(method), {"config"}};
  if (!subject.empty()) call.path.emplace_back(subject);
  return call;
}

template <class T>
Result<T> about_subject(std::string_view subject, Result<T> result) {
  if (result) return result;
  return result.error().with_context(fmt::format("subject {:.300}", subject));
}

void ignore_body(const Json& /*body*/) {}

}  // namespace

class Client::State {
 public:
  State(const Config& config, TokenCallback tokens, const client::Logger& log)
      : rest_(config, std::move(tokens), log),
        cache_(config.cache_capacity),
        miss_lifetime_(config.missing_id_cache_ttl) {}

  /// False if the registry answers with one of the `absent` codes.
  Result<bool> ask(const Call& call, Codes absent, const Rest::BodyReader& read, const Deadline& deadline) {
    const Result<Outcome> outcome = rest_.call(call, read, deadline);
    if (!outcome) return outcome.error();
    if (!*outcome) return true;
    if (std::ranges::count(absent, (*outcome)->code) > 0) return false;
    return (*outcome)->error;
  }

  /// `known` is what the request itself says about the schema, which the answer need not repeat.
  Answer fetch(const Call& call, Codes absent, const RegisteredSchema& known, const Deadline& deadline) {
    RegisteredSchema found;
    const auto read = [&](const Json& body) {
      found = known;
      read_message(body, found);
      const bool is_by_id = call.path.front() == "schemas";
      if (found.schema.text.empty() || !body.contains(is_by_id ? "schema" : "id")) throw std::exception();
    };
    const Result<bool> exists = ask(call, absent, read, deadline);
    if (!exists) return exists.error();
    return *exists ? std::optional(std::move(found)) : std::nullopt;
  }

  Answer fetch_once(const Call& call, Codes absent, const RegisteredSchema& known, const Deadline& deadline) {
    const client::Millis miss_lifetime = call.path.front() == "schemas" ? miss_lifetime_ : client::Millis(0);
    const std::string key =
        Json::array({call.method, call.path, call.query}).dump(-1, ' ', false, Json::error_handler_t::replace);
    return cache_.get(key + call.body, miss_lifetime, deadline, [&] { return fetch(call, absent, known, deadline); });
  }

  /// Whether it is certain that the registry is too old for GUIDs: it knows the path for ids, and not theirs.
  Result<bool> lacks_guids(const Deadline& deadline) {
    const Result<Outcome> by_guid = rest_.call(get_by_id(Uuid()), ignore_body, deadline);
    if (!by_guid) return by_guid.error();
    if (!*by_guid || (*by_guid)->status != 404 || (*by_guid)->code == schema_not_found) return false;
    const Answer by_id = fetch_once(get_by_id(0), {schema_not_found}, {}, deadline);
    if (!by_id) return by_id.error();
    return true;
  }

  Result<void> remove(Call call, Deletion deletion, const Deadline& deadline) {
    if (deletion == Deletion::permanent) call.query = "permanent=true";
    const Result<bool> removed = ask(call, {}, ignore_body, deadline);
    // Also after a failure, since only the answer may have been lost.
    cache_.clear();
    if (!removed) return removed.error();
    return {};
  }

  void forget_misses() { cache_.forget_misses(); }

  /// Returns the subject's pinned version. If there is none yet, `candidate` becomes it.
  std::optional<RegisteredSchema> pin(std::string_view subject, const std::optional<RegisteredSchema>& candidate) {
    const std::lock_guard lock(pinned_mutex_);
    if (const auto found = pinned_.find(subject); found != pinned_.end()) return found->second;
    if (candidate) pinned_.emplace(subject, *candidate);
    return candidate;
  }

 private:
  Rest rest_;
  AnswerCache cache_;
  client::Millis miss_lifetime_;
  std::mutex pinned_mutex_;
  /// Never forgotten. It has one entry for each subject that keys are written with.
  std::map<std::string, RegisteredSchema, std::less<>> pinned_;
};

Client::Client(std::shared_ptr<State> state, const SerdeConfig& serde_config)
    : state_(std::move(state)), serde_config_(serde_config) {}

Result<Client> Client::open(Config config) {
  if (auto valid = check_config(config); !valid) return valid.error();
  const auto uses_tls = [](const std::string& url) { return http::shown(url)->starts_with("https://"); };
  if (!config.urls.front().starts_with(mock_scheme) && std::ranges::any_of(config.urls, uses_tls)) {
    const auto tls = client::TlsContext::load(config.ssl);
    if (!tls) return tls.error().with_context("the registry's TLS settings");
  }
  const client::Logger log = logger_of(config);
  Result<TokenCallback> tokens = tokens_for(config, log);
  if (!tokens) return tokens.error().with_context("the registry's login");
  return Client(std::make_shared<State>(config, std::move(*tokens), log), config.serdes);
}

Client Client::with(const SerdeConfig& serde_config) const { return {state_, serde_config}; }

Result<RegisteredSchema> Client::register_schema(std::string_view subject, const Schema& schema,
                                                 const Wait& wait) const {
  const std::string name(subject);
  const Result<Call> call = post({"subjects", name, "versions"}, schema, serde_config_);
  if (!call) return call.error();
  Answer added = state_->fetch_once(*call, {}, {.schema = schema, .subject = name}, Deadline(wait));
  if (!added) return added.error().with_context(fmt::format("cannot register a schema under {:.300}", subject));
  state_->forget_misses();
  return std::move(**added);
}

Answer Client::look_up(std::string_view subject, const Schema& schema, const Wait& wait) const {
  const std::string name(subject);
  const Result<Call> call = post({"subjects", name}, schema, serde_config_);
  if (!call) return call.error();
  return about_subject(subject, state_->fetch_once(*call, {subject_not_found, schema_not_found},
                                                   {.schema = schema, .subject = name}, Deadline(wait)));
}

Answer Client::schema(const SchemaId& id, const Wait& wait) const {
  RegisteredSchema known;
  if (const Uuid* guid = std::get_if<Uuid>(&id)) {
    known.guid = *guid;
  } else if (known.id = std::get<std::int32_t>(id); known.id < 0) {
    return std::nullopt;
  }
  Answer found = state_->fetch_once(get_by_id(id), {schema_not_found}, known, Deadline(wait));
  if (!found) return found.error().with_context("cannot fetch the schema with " + describe(id));
  return found;
}

Answer Client::version(std::string_view subject, std::int32_t version, const Wait& wait) const {
  // To the registry, -1 is the latest, which must not be cached.
  if (version == -1) return latest(subject, wait);
  const Call call{.path = {"subjects", std::string(subject), "versions", std::to_string(version)},
                  .query = "deleted=true"};
  return about_subject(subject, state_->fetch_once(call, {subject_not_found, version_not_found}, {}, Deadline(wait)));
}

Answer Client::latest(std::string_view subject, const Wait& wait) const {
  const Call call{.path = {"subjects", std::string(subject), "versions", "latest"}};
  return about_subject(subject, state_->fetch(call, {subject_not_found, version_not_found}, {}, Deadline(wait)));
}

Answer Client::pinned_latest(std::string_view subject, const Wait& wait) const {
  if (auto pinned = state_->pin(subject, std::nullopt)) return pinned;
  Answer found = latest(subject, wait);
  if (!found) return found;
  return state_->pin(subject, *found);
}

Result<ResolvedSchema> Client::schema_of(const Frame& frame, std::optional<SchemaType> expected,
                                         const Wait& wait) const {
  const Deadline deadline(wait);
  const Answer found = schema(frame.id, wait);
  // Any bytes that start with a 1 look like a GUID, and must not stop the users of a registry that has none.
  if (!found && found.error().code() == ErrorCode::service_refused && std::holds_alternative<Uuid>(frame.id)) {
    const Result<bool> is_too_old = state_->lacks_guids(deadline);
    if (!is_too_old) return is_too_old.error();
    if (*is_too_old && frame.is_in_header) return refusal("a header has a schema's GUID, but this registry has none");
    if (*is_too_old) return bad_record("it starts like a schema's GUID, but this registry has none");
  }
  if (!found) return found.error();
  if (!*found) return bad_record("the registry has no schema with " + describe(frame.id));
  const RegisteredSchema& registered = **found;
  if (expected && registered.schema.type != *expected) {
    return bad_record(fmt::format("the schema with {} is {}, not {}", describe(frame.id),
                                  to_string(registered.schema.type), to_string(*expected)));
  }
  if (auto allowed = check_rules_for_reading(registered, serde_config_); !allowed) return allowed.error();
  return resolve(registered.schema, deadline.rest());
}

Result<std::vector<std::string>> Client::subjects(const Wait& wait) const {
  std::vector<std::string> names;
  const auto read = [&](const Json& body) { body.get_to(names); };
  if (auto asked = state_->ask({.path = {"subjects"}}, {}, read, Deadline(wait)); !asked) return asked.error();
  return names;
}

Result<std::vector<std::int32_t>> Client::versions(std::string_view subject, const Wait& wait) const {
  std::vector<std::int32_t> numbers;
  const auto read = [&](const Json& body) {
    numbers.clear();
    for (const Json& number : body.get_ref<const Json::array_t&>()) numbers.push_back(int32_from(number));
  };
  const Call call{.path = {"subjects", std::string(subject), "versions"}};
  const Result<bool> exists = about_subject(subject, state_->ask(call, {subject_not_found}, read, Deadline(wait)));
  if (!exists) return exists.error();
  return *exists ? numbers : std::vector<std::int32_t>();
}

Result<Compatibility> Client::compatibility(std::string_view subject, const Wait& wait) const {
  const Deadline deadline(wait);
  Compatibility level{};
  const auto read = [&](const Json& body) { level = compatibility_from(body.at("compatibilityLevel")); };
  Result<bool> is_set = false;
  if (!subject.empty()) {
    is_set = state_->ask(on_config("GET", subject), {subject_not_found, subject_level_not_configured}, read, deadline);
  }
  if (is_set && !*is_set) is_set = state_->ask(on_config("GET", ""), {}, read, deadline);
  if (!is_set) return is_set.error();
  return level;
}

Result<void> Client::set_compatibility(std::string_view subject, Compatibility level, const Wait& wait) const {
  Call call = on_config("PUT", subject);
  call.body = Json{{"compatibility", name_of(level)}}.dump();
  const auto read = [](const Json& body) { compatibility_from(body.at("compatibility")); };
  if (auto asked = state_->ask(call, {}, read, Deadline(wait)); !asked) return asked.error();
  return {};
}

Result<CompatibilityVerdict> Client::test_compatibility(std::string_view subject, const Schema& schema,
                                                        const Wait& wait) const {
  Result<Call> call =
      post({"compatibility", "subjects", std::string(subject), "versions", "latest"}, schema, serde_config_);
  if (!call) return call.error();
  call->query += call->query.empty() ? "verbose=true" : "&verbose=true";
  CompatibilityVerdict verdict;
  const auto read = [&](const Json& body) {
    verdict = {.is_compatible = body.at("is_compatible").get<bool>()};
    if (body.contains("messages") && body["messages"].is_array()) body["messages"].get_to(verdict.messages);
  };
  const Result<bool> has_versions =
      about_subject(subject, state_->ask(*call, {subject_not_found, version_not_found}, read, Deadline(wait)));
  if (!has_versions) return has_versions.error();
  return *has_versions ? verdict : CompatibilityVerdict{.is_compatible = true};
}

Result<void> Client::delete_subject(std::string_view subject, Deletion deletion, const Wait& wait) const {
  return about_subject(subject,
                       state_->remove({"DELETE", {"subjects", std::string(subject)}}, deletion, Deadline(wait)));
}

Result<void> Client::delete_version(std::string_view subject, std::int32_t version, Deletion deletion,
                                    const Wait& wait) const {
  const Call call{"DELETE", {"subjects", std::string(subject), "versions", std::to_string(version)}};
  return about_subject(subject, state_->remove(call, deletion, Deadline(wait)));
}

}  // namespace weir::schema_registry
