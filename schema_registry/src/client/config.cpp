#include "schema_registry/src/client/config.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <weir/client_config.hpp>

#include "client/src/config/table.hpp"
#include "client/src/config/text.hpp"
#include "client/src/security/settings.hpp"
#include "client/src/security/tls_table.hpp"
#include "logins/src/http/http.hpp"
#include "schema_registry/src/client/mock.hpp"

namespace weir::schema_registry {
namespace {

using client::Key;
using client::Setting;
using client::Table;

constexpr std::string_view own_prefix = "schema.registry.";

enum class BasicSource : std::uint8_t { unset, url, user_info, sasl_inherit };
enum class BearerSource : std::uint8_t { unset, static_token, oauthbearer, sasl_inherit };

/// The keys that only choose among others, which are sorted out once all are read.
struct LoginKeys {
  BasicSource basic = BasicSource::unset;
  BearerSource bearer = BearerSource::unset;
  OidcConfig oidc{};
};

Error bad_config(std::string cause) { return {ErrorCode::invalid_config, std::move(cause)}; }

bool is_server_url(const std::string& url) {
  // A "/" in a password would end the host early, and the rest of the password would show as a path.
  const std::size_t path = url.find('/', url.find("://") + 3);
  return http::shown(url) && url.find_first_of("?#") == std::string::npos && url.find('@', path) == std::string::npos;
}

Setting url_list(std::vector<std::string>& urls) {
  const auto parse = [&urls](std::string_view value) {
    urls = client::split_list(value);
    return true;
  };
  const auto is_valid = [&urls] {
    return (urls.size() == 1 && urls[0].starts_with(mock_scheme)) || std::ranges::all_of(urls, is_server_url);
  };
  return {.allowed =
              "one mock://NAME, or a list of http:// or https:// URLs without a query, whose passwords are "
              "percent-encoded",
          .parse = parse,
          .show = [&urls] { return urls.empty() ? std::string() : urls.front(); },
          .is_valid = is_valid,
          .is_secret = true};
}

Setting user_info(std::string& member) {
  Setting setting = client::secret(client::any_text(member, "USER:PASSWORD"));
  setting.is_valid = [&member] { return member.empty() || member.find(':') != std::string::npos; };
  return setting;
}

bool fits_header(std::string_view value) { return std::ranges::none_of(value, absl::ascii_iscntrl); }

Setting header_value(std::string& member) {
  Setting setting = client::any_text(member, "text on one line");
  setting.is_valid = [&member] { return fits_header(member); };
  return setting;
}

/// -1 stands for none.
template <class T>
Setting optional_number(std::optional<T>& member) {
  return client::integer_action(-1, client::int32_max, [&member](std::int32_t number) {
    member = number < 0 ? std::nullopt : std::optional(T(number));
  });
}

/// Reads the name of one of Confluent's classes, with or without its package.
Setting in_package(std::string_view package, Setting setting) {
  setting.parse = [package, parse = std::move(setting.parse)](std::string_view value) {
    return parse(value.starts_with(package) ? value.substr(package.size()) : value);
  };
  return setting;
}

constexpr std::string_view subject_package = "io.confluent.kafka.serializers.subject.";
constexpr std::string_view id_package = "io.confluent.kafka.serializers.schema.id.";

Setting strategy(SubjectNameStrategy& member) {
  Setting names = client::choice(member, {{"TopicNameStrategy", SubjectNameStrategy::topic_name},
                                          {"RecordNameStrategy", SubjectNameStrategy::record_name},
                                          {"TopicRecordNameStrategy", SubjectNameStrategy::topic_record_name}});
  return in_package(subject_package,
                    client::with_aliases(std::move(names), {{"TOPIC", "TopicNameStrategy"},
                                                            {"RECORD", "RecordNameStrategy"},
                                                            {"TOPIC_RECORD", "TopicRecordNameStrategy"}}));
}

Setting id_location(IdLocation& member) {
  return in_package(id_package, client::choice(member, {{"PrefixSchemaIdSerializer", IdLocation::prefix},
                                                        {"HeaderSchemaIdSerializer", IdLocation::header}}));
}

// clang-format off
std::vector<Key> connection_keys(Config& config) {
  return {
      {"schema.registry.url", url_list(config.urls)},
      {"basic.auth.user.info", user_info(config.basic_auth_user_info)},
      {"bearer.auth.token", client::secret(header_value(config.bearer_auth_token))},
      {"bearer.auth.logical.cluster", header_value(config.bearer_auth_logical_cluster)},
      {"bearer.auth.identity.pool.id", header_value(config.bearer_auth_identity_pool_id)},
      {"http.connect.timeout.ms", client::duration(config.http_connect_timeout, 1)},
      {"http.read.timeout.ms", client::duration(config.http_read_timeout, 1)},
      {"max.retries", client::integer(config.max_retries, 0)},
      {"retries.wait.ms", client::duration(config.retries_wait, 0)},
      {"retries.max.wait.ms", client::duration(config.retries_max_wait, 0)},
      {"cache.capacity", client::integer(config.cache_capacity, 1), "", {"max.schemas.per.subject"}},
      {"missing.id.cache.ttl.sec", client::in_seconds(config.missing_id_cache_ttl, 0, client::int32_max)},
  };
}

std::vector<Key> login_keys(LoginKeys& login) {
  return {
      {"basic.auth.credentials.source",
       client::choice(login.basic, {{"URL", BasicSource::url}, {"USER_INFO", BasicSource::user_info},
                                    {"SASL_INHERIT", BasicSource::sasl_inherit}})},
      {"bearer.auth.credentials.source",
       client::choice(login.bearer, {{"STATIC_TOKEN", BearerSource::static_token},
                                     {"OAUTHBEARER", BearerSource::oauthbearer},
                                     {"SASL_OAUTHBEARER_INHERIT", BearerSource::sasl_inherit}})},
      {"bearer.auth.issuer.endpoint.url", client::password(login.oidc.token_endpoint_url)},
      {"bearer.auth.client.id", client::text(login.oidc.client_id)},
      {"bearer.auth.client.secret", client::password(login.oidc.client_secret)},
      {"bearer.auth.scope", client::text(login.oidc.scope)},
      {"https.ca.location", client::with_aliases(client::path(login.oidc.ssl.truststore_location), {{"probe", ""}})},
      {"https.ca.pem", client::pem(login.oidc.ssl.truststore_certificates)},
  };
}

/// Python has one key for keys and values, which is read before Java's two.
std::vector<Key> serde_keys(SerdeConfig& config) {
  return {
      {"auto.register.schemas", client::flag(config.auto_register_schemas)},
      {"use.latest.version", client::flag(config.use_latest_version)},
      {"use.schema.id", optional_number(config.use_schema_id)},
      {"id.compatibility.strict", client::flag(config.id_compatibility_strict)},
      {"latest.compatibility.strict", client::flag(config.latest_compatibility_strict)},
      {"latest.cache.ttl.sec", optional_number(config.latest_cache_ttl), "", {"cache.latest.ttl.sec"}},
      {"normalize.schemas", client::flag(config.normalize_schemas)},
      {"subject.name.strategy.type", strategy(config.key_subject_name_strategy), "", {"subject.name.strategy"}},
      {"subject.name.strategy.type", strategy(config.value_subject_name_strategy), "", {"subject.name.strategy"}},
      {"key.subject.name.strategy", strategy(config.key_subject_name_strategy)},
      {"value.subject.name.strategy", strategy(config.value_subject_name_strategy)},
      {"key.schema.id.serializer", id_location(config.key_schema_id_location)},
      {"value.schema.id.serializer", id_location(config.value_schema_id_location)},
      {"json.fail.invalid.schema", client::flag(config.json_fail_invalid_schema)},
      {"skip.known.types", client::flag(config.skip_known_types)},
  };
}

std::vector<Key> refused_keys() {
  const Setting no_rules = client::unsupported("Weir runs no rules and encrypts no fields");
  const Setting no_proxy = client::unsupported("a proxy is set by https_proxy in the environment");
  const Setting dual = in_package(id_package, client::only({"DualSchemaIdDeserializer"},
                                                           "readers try the header and then the prefix"));
  return {
      {"rule.executors", no_rules},
      {"rule.actions", no_rules},
      {"validation.rules.execution", client::only({"DISABLED", ""}, "Weir runs no rules")},
      {"use.latest.with.metadata", client::unsupported("versions are not chosen by metadata; set use.schema.id")},
      {"use.schema.guid", client::unsupported("a schema is chosen by its id; set use.schema.id")},
      {"context.name.strategy",
       client::only({"", "io.confluent.kafka.serializers.context.NullContextNameStrategy"},
                    "Weir runs no Java class; end the URL with /contexts/.NAME")},
      {"reference.subject.name.strategy",
       in_package(subject_package, client::only({"DefaultReferenceSubjectNameStrategy"},
                                                "an import is registered under its path"))},
      {"key.schema.id.deserializer", dual},
      {"value.schema.id.deserializer", dual},
      {"use.deprecated.format", client::only({"false"}, "message indexes are zigzag varints")},
      {"bearer.auth.custom.provider.class",
       client::unsupported("Weir runs no Java class; set Config::bearer_auth_token_callback")},
      {"config.providers", client::unsupported("placeholders are not expanded; set the values themselves")},
      {"proxy.host", no_proxy},
  };
}
// clang-format on

/// What only a file for Python's client, whose URL is under `url`, means for the registry.
std::vector<Key> python_keys(Config& config) {
  return {{"url", url_list(config.urls)},
          {"timeout", client::in_seconds(config.http_read_timeout, 1, client::int32_max / 1000)},
          {"proxy", client::unsupported("a proxy is set by https_proxy in the environment")}};
}

/// Those that start with `rule.` or `request.header.`.
Result<void> read_families(const Properties& properties, Config& config) {
  constexpr std::string_view header_prefix = "request.header.";
  for (const Properties::Entry& entry : properties.entries()) {
    std::string_view key = client::trim(entry.key);
    if (key.starts_with(own_prefix)) key.remove_prefix(own_prefix.size());
    const std::string_view value = client::trim(entry.value);
    if (key.starts_with(header_prefix)) config.request_headers[std::string(key.substr(header_prefix.size()))] = value;
    if ((key.starts_with("rule.executors.") || key.starts_with("rule.actions.")) && !value.empty()) {
      return bad_config(fmt::format("{} is set, but must be unset, as Weir runs no rules and encrypts no fields", key));
    }
  }
  return {};
}

Result<SaslConfig> sasl_of_brokers(const Properties& properties) {
  Result<ClientConfig> brokers = ClientConfig::from_properties(properties, [](const LogEvent&) {});
  if (!brokers) return brokers.error();
  return std::move(brokers->sasl);
}

Result<void> choose_basic_login(BasicSource source, const Properties& properties, Config& config) {
  if (source == BasicSource::url) config.basic_auth_user_info.clear();
  if (source == BasicSource::user_info && config.basic_auth_user_info.empty()) {
    return bad_config("basic.auth.credentials.source is USER_INFO, so basic.auth.user.info must be set");
  }
  if (source != BasicSource::sasl_inherit) return {};
  const Result<SaslConfig> sasl = sasl_of_brokers(properties);
  if (!sasl) return sasl.error();
  if (sasl->username.empty()) {
    return bad_config(
        "basic.auth.credentials.source is SASL_INHERIT, so sasl.jaas.config or sasl.username must name a user");
  }
  config.basic_auth_user_info = sasl->username + ":" + sasl->password;
  return {};
}

/// As in Java, what `own` sets wins over what is inherited.
Result<OidcConfig> inherited_oidc(const OidcConfig& own, const Properties& properties) {
  Result<SaslConfig> sasl = sasl_of_brokers(properties);
  if (!sasl) return sasl.error();
  for (const auto member :
       {&OidcConfig::token_endpoint_url, &OidcConfig::client_id, &OidcConfig::client_secret, &OidcConfig::scope}) {
    if (!(own.*member).empty()) sasl->oidc.*member = own.*member;
  }
  if (sasl->oidc.is_set()) return std::move(sasl->oidc);
  return bad_config(
      "bearer.auth.credentials.source is SASL_OAUTHBEARER_INHERIT, so sasl.oauthbearer.token.endpoint.url must be set");
}

Result<void> choose_bearer_login(const LoginKeys& login, const Properties& properties, Config& config) {
  const bool has_issuer = !login.oidc.token_endpoint_url.empty();
  switch (login.bearer) {
    case BearerSource::unset:
      if (has_issuer) config.bearer_auth_oidc = login.oidc;
      return {};
    case BearerSource::static_token:
      if (!config.bearer_auth_token.empty()) return {};
      return bad_config("bearer.auth.credentials.source is STATIC_TOKEN, so bearer.auth.token must be set");
    case BearerSource::oauthbearer:
      if (!has_issuer) {
        return bad_config(
            "bearer.auth.credentials.source is OAUTHBEARER, so bearer.auth.issuer.endpoint.url must be set");
      }
      config.bearer_auth_oidc = login.oidc;
      break;
    case BearerSource::sasl_inherit:
      Result<OidcConfig> oidc = inherited_oidc(login.oidc, properties);
      if (!oidc) return oidc.error();
      config.bearer_auth_oidc = std::move(*oidc);
  }
  config.bearer_auth_token.clear();
  return {};
}

Result<void> check_logins(const Config& config) {
  int logins = int{!config.basic_auth_user_info.empty()} + int{!config.bearer_auth_token.empty()} +
               int{config.bearer_auth_oidc.has_value()} + int{static_cast<bool>(config.bearer_auth_token_callback)};
  for (const auto& [name, value] : config.request_headers) {
    const auto fits_name = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.'; };
    if (name.empty() || !std::ranges::all_of(name, fits_name) || !fits_header(value)) {
      return bad_config("a key that starts with request.header. must end in a header's name, and have one line");
    }
    if (client::same_word(name, "Authorization")) ++logins;
  }
  if (logins <= 1) return {};
  return bad_config(
      "the registry can have only one login: basic.auth.user.info, bearer.auth.token, bearer.auth.issuer.endpoint.url, "
      "request.header.Authorization or a token callback");
}

/// Kafka's clients leave these families to the registry's, so nobody else would notice a slip.
void warn_of_unknown_keys(const Properties& properties, const Table& table, const client::Logger& log) {
  // They tune caches and the reading of tokens, which work otherwise here.
  static constexpr std::array<std::string_view, 4> harmless{"bearer.auth.cache.expiry.buffer.seconds",
                                                            "bearer.auth.scope.claim.name",
                                                            "bearer.auth.sub.claim.name", "latest.cache.size"};
  for (const Properties::Entry& entry : properties.entries()) {
    const std::string_view key = client::trim(entry.key);
    const std::string_view name = key.starts_with(own_prefix) ? key.substr(own_prefix.size()) : key;
    if (name == key && !key.starts_with("basic.auth.") && !key.starts_with("bearer.auth.")) continue;
    const auto is_meant = [&](const Key& row) {
      return row.name == key || row.name == name || std::ranges::count(row.synonyms, name) > 0;
    };
    if (std::ranges::any_of(table.keys, is_meant) || std::ranges::count(harmless, name) > 0) continue;
    if (!name.starts_with("request.header.")) log.warn("ignoring the unknown key {}", client::quote(key));
  }
}

}  // namespace

client::Logger logger_of(const Config& config) {
  return {ClientConfig{.log_level = config.log_level, .log_sink = config.log_sink}, "schema-registry"};
}

Result<void> check_config(Config config) {
  if (config.urls.empty()) return bad_config("schema.registry.url must be set");
  const Table table = Table{connection_keys(config)} + Table{serde_keys(config.serdes)};
  if (auto valid = client::check(table + client::tls_table(config.ssl)); !valid) return valid;
  return check_logins(config);
}

Result<Config> Config::from_properties(const Properties& properties, LogSink sink) {
  Config config{.log_sink = std::move(sink)};
  LoginKeys login;
  Table table = Table{connection_keys(config)} + Table{login_keys(login)} + Table{serde_keys(config.serdes)} +
                Table{refused_keys()};
  const bool is_pythons = properties.find("schema.registry.url") == nullptr && properties.find("url") != nullptr &&
                          properties.find("bootstrap.servers") == nullptr;
  if (is_pythons) table = table + Table{python_keys(config)};
  const std::vector<std::string_view> prefixes{own_prefix, ""};
  if (auto read = client::read(table, properties, prefixes); !read) return read.error();

  // Without the prefix they are the brokers', whose certificates the registry must not be shown or be judged by.
  const Table tls = client::tls_table(config.ssl);
  if (auto read = client::read(tls, properties, is_pythons ? prefixes : std::vector{own_prefix}); !read) {
    return read.error();
  }
  if (auto read = read_families(properties, config); !read) return read.error();
  if (auto chosen = choose_basic_login(login.basic, properties, config); !chosen) return chosen.error();
  if (auto chosen = choose_bearer_login(login, properties, config); !chosen) return chosen.error();
  if (auto valid = check_logins(config); !valid) return valid.error();

  const SerdeConfig& serdes = config.serdes;
  if ((serdes.use_latest_version || serdes.use_schema_id) && serdes.auto_register_schemas &&
      client::keys_set(table, properties, prefixes).contains("auto.register.schemas")) {
    return bad_config("auto.register.schemas must be false or unset where use.latest.version or use.schema.id is set");
  }
  warn_of_unknown_keys(properties, table + tls, logger_of(config));
  return config;
}

}  // namespace weir::schema_registry
