#include "logins/src/aws/chain.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <absl/strings/match.h>
#include <fmt/core.h>

#include "client/src/config/text.hpp"
#include "logins/src/aws/endpoints.hpp"
#include "logins/src/aws/process.hpp"
#include "logins/src/aws/services.hpp"
#include "logins/src/http/http.hpp"

namespace weir::logins::aws {
namespace {

/// Nothing if the source is not configured.
using Found = Result<std::optional<CredentialSource>>;

constexpr std::size_t most_chained_profiles = 16;

Error misconfigured(std::string cause) { return {ErrorCode::invalid_config, std::move(cause)}; }

bool is_settled(const Found& found) { return !found || found->has_value(); }

/// `names` are those of the two keys, for the error.
Found fixed_keys(std::string source, const Credentials& keys, std::string_view names) {
  if (keys.access_key_id.empty() && keys.secret_access_key.empty()) return std::nullopt;
  if (!is_one_word(keys.access_key_id) || !is_one_word(keys.secret_access_key)) {
    return misconfigured(fmt::format("{} must both be set, each to one word", names));
  }
  return CredentialSource{std::move(source), [keys](const std::stop_token&) { return keys; }};
}

Credentials keys_of(const Fields& profile) {
  return {field(profile, "aws_access_key_id"), field(profile, "aws_secret_access_key"),
          field(profile, "aws_session_token")};
}

/// Whether some line was meant to give a key, under whatever name.
bool mentions_keys(const Fields& profile) {
  return std::ranges::any_of(profile, [](const auto& line) {
    const auto has = [&line](const char* part) { return absl::StrContains(line.first, part); };
    return !line.second.empty() && (has("access_key") || has("accesskey") || has("secret") || has("session_token"));
  });
}

class Chain {
 public:
  Chain(const Settings& settings, const Profiles& profiles, std::string sts_region)
      : settings_(settings), profiles_(profiles), sts_region_(std::move(sts_region)) {}

  Found first_configured(const std::string& profile) {
    Found found = environment();
    if (!is_settled(found)) found = web_identity_of_environment();
    if (!is_settled(found) && profiles_.contains(profile)) found = from_profile(profile);
    if (is_settled(found)) return found;
    for (const auto& [name, fields] : profiles_) {
      const bool is_misnamed = name == "profile " + profile || (name != profile && client::same_word(name, profile));
      if (!is_misnamed || !mentions_keys(fields)) continue;
      return misconfigured(fmt::format("AWS's shared files have keys for {}, where the credentials file needs [{}]",
                                       client::quote(name), profile));
    }

    // Platforms name files that they never write, and a profile may be there only for its region.
    doubt_ = remark_on_missing_file(settings_.variables);
    if (doubt_.empty() && profiles_.contains(profile)) {
      doubt_ = fmt::format("the AWS profile {} has no credentials", client::quote(profile));
    }
    found = container();
    return is_settled(found) ? found : instance();
  }

  /// What `first_configured` has passed over, though it may have been meant.
  const std::string& doubt() const { return doubt_; }

  /// `depth` counts the profiles that lead to it by `source_profile`.
  Found from_profile(const std::string& name, std::size_t depth = 0) const {
    const auto found = profiles_.find(name);
    const std::string title = fmt::format("the AWS profile {}", client::quote(name));
    if (found == profiles_.end()) {
      return misconfigured(
          fmt::format("{} is not in the shared files; {}", title, where_profiles_are(settings_.variables)));
    }
    const Fields& profile = found->second;
    const auto has = [&profile](std::string_view key) { return !field(profile, key).empty(); };

    // A source's own keys come before its role, so a profile may be its own source.
    if (has("role_arn") && (depth == 0 || !has("aws_access_key_id"))) return role_of_profile(title, profile, depth);
    if (has("web_identity_token_file") && !has("role_arn")) {
      return misconfigured(title + " has a web_identity_token_file, but no role_arn");
    }
    for (const char* key : {"sso_session", "sso_start_url", "sso_account_id", "login_session"}) {
      if (!has(key) || has("credential_process")) continue;
      return misconfigured(fmt::format(
          "{} signs in with SSO or a browser ({}), which Weir does not do; use a profile with \"credential_process = "
          "aws configure export-credentials --profile NAME --format process\"",
          title, key));
    }
    if (Found keys = keys_of_profile(title, name); is_settled(keys)) return keys;
    if (!has("credential_process")) {
      if (!mentions_keys(profile)) return std::nullopt;
      return misconfigured(title + R"( has keys that cannot be read; write "aws_access_key_id = ..." and )"
                                   R"("aws_secret_access_key = ...", without "export" or "set")");
    }
    return CredentialSource{"the credential_process of " + title,
                            [command = field(profile, "credential_process")](const std::stop_token& stop) {
                              return run_credential_process(command, stop);
                            }};
  }

  Found assume(const Role& role, CredentialSource source) const {
    const Result<Sts> service = sts();
    if (!service) return service.error();
    return assumed_role(*service, role, std::move(source));
  }

 private:
  std::string variable(const char* name) const { return std::string(client::trim(settings_.variables(name))); }

  Result<Sts> sts() const {
    const Result<std::string> url = sts_url(settings_, sts_region_);
    if (!url) return url.error();
    return Sts{*url, sts_region_, {.truststore_location = settings_.get("AWS_CA_BUNDLE", "ca_bundle")}};
  }

  Found environment() const {
    return fixed_keys("the environment",
                      {variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN")},
                      "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }

  Found web_identity_with(const Role& role, std::string_view key, const std::string& token_file) const {
    if (const auto token = read_token_file(key, token_file); !token) return token.error();
    const Result<Sts> service = sts();
    if (!service) return service.error();
    return web_identity(*service, role, token_file);
  }

  Found web_identity_of_environment() const {
    constexpr const char* key = "AWS_WEB_IDENTITY_TOKEN_FILE";
    if (variable(key).empty()) return std::nullopt;
    const Role role{variable("AWS_ROLE_ARN"), variable("AWS_ROLE_SESSION_NAME")};
    if (role.arn.empty()) return misconfigured("AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not");
    return web_identity_with(role, key, variable(key));
  }

  /// Tools that sign a user in rewrite the file, so it is read again.
  Found keys_of_profile(const std::string& title, const std::string& name) const {
    const std::string names = "aws_access_key_id and aws_secret_access_key of " + title;
    Found found = fixed_keys(title, keys_of(profiles_.at(name)), names);
    if (!found || !*found) return found;
    (*found)->fetch = [variables = settings_.variables, name](const std::stop_token&) -> Result<Credentials> {
      Result<Profiles> profiles = load_profiles(variables);
      if (!profiles) return as_passing(profiles.error());
      Credentials keys = keys_of((*profiles)[name]);
      if (is_one_word(keys.access_key_id) && is_one_word(keys.secret_access_key)) return keys;
      return Error(ErrorCode::service_unavailable, "it no longer has its keys");
    };
    return found;
  }

  Found role_of_profile(const std::string& title, const Fields& profile, std::size_t depth) const {
    if (!field(profile, "mfa_serial").empty()) {
      return misconfigured(title +
                           " needs a code for mfa_serial, which a client cannot ask for; use credential_process");
    }
    const Role role{field(profile, "role_arn"), field(profile, "role_session_name"), field(profile, "external_id"),
                    field(profile, "duration_seconds")};
    if (const std::string file = field(profile, "web_identity_token_file"); !file.empty()) {
      return web_identity_with(role, "web_identity_token_file", file);
    }
    const std::string parent = field(profile, "source_profile");
    const std::string kind = field(profile, "credential_source");
    if (parent.empty() == kind.empty()) {
      return misconfigured(title + " has a role_arn, and needs either source_profile or credential_source");
    }
    if (depth == most_chained_profiles) {
      return misconfigured(
          fmt::format("{} is part of a circle of source_profile, or of a chain of over {}", title, depth));
    }
    Found source = kind.empty() ? from_profile(parent, depth + 1) : named_source(title, kind);
    if (!source) return source;
    if (*source) return assume(role, std::move(**source));
    return misconfigured(
        fmt::format("{} takes its credentials from {}, which has none", title, client::quote(parent + kind)));
  }

  Found named_source(const std::string& title, std::string_view kind) const {
    if (client::same_word(kind, "Environment")) return environment();
    if (client::same_word(kind, "EcsContainer")) return container();
    if (client::same_word(kind, "Ec2InstanceMetadata")) return instance();
    return misconfigured(
        fmt::format("credential_source of {} must be Environment, EcsContainer or Ec2InstanceMetadata", title));
  }

  Found container() const {
    const Result<std::string> url = container_url(settings_);
    if (!url) return url.error();
    if (url->empty()) return std::nullopt;
    if (!http::parse_url(*url)) return misconfigured("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI is not the path of a URL");
    return container_agent(*url, variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
                           variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"));
  }

  Found instance() const {
    const Result<std::string> url = instance_metadata_url(settings_);
    if (!url) return url.error();
    if (url->empty()) return std::nullopt;
    return instance_metadata(*url);
  }

  const Settings& settings_;
  const Profiles& profiles_;
  std::string sts_region_;
  std::string doubt_;
};

Result<std::string> cluster_region(const AwsConfig& config, const std::vector<std::string>& hosts,
                                   const Settings& settings) {
  std::string region = config.region;
  for (const std::string& host : hosts) {
    if (region.empty()) region = region_of_host(host);
  }
  if (region.empty()) region = default_region(settings);
  if (region.empty()) {
    return misconfigured("the names in bootstrap.servers do not tell the cluster's AWS region: set AWS_REGION");
  }
  if (auto valid = check_region(region); !valid) return valid.error();
  return region;
}

Found configured_source(const AwsConfig& config, Chain& chain, const std::string& profile) {
  const Credentials keys{config.role_access_key_id, config.role_secret_access_key, config.role_session_token};
  Found found = fixed_keys("awsRoleAccessKeyId", keys, "awsRoleAccessKeyId and awsRoleSecretAccessKey");
  if (is_settled(found) && config.role_arn.empty())
    return misconfigured("awsRoleAccessKeyId is set, but awsRoleArn is not");
  if (!is_settled(found))
    found = config.profile.empty() ? chain.first_configured(profile) : chain.from_profile(profile);
  if (!found || !*found || config.role_arn.empty()) return found;
  return chain.assume({config.role_arn, config.role_session_name, config.role_external_id}, std::move(**found));
}

}  // namespace

Result<Identity> choose_identity(const AwsConfig& config, const std::vector<std::string>& bootstrap_hosts,
                                 const Variables& variables) {
  const Result<Profiles> profiles = load_profiles(variables);
  if (!profiles) return profiles.error();
  std::string profile = config.profile.empty() ? variables("AWS_PROFILE") : config.profile;
  if (profile.empty()) profile = variables("AWS_DEFAULT_PROFILE");
  if (!profile.empty() && !profiles->contains(profile)) {
    return misconfigured(fmt::format("{} is {}, but AWS's shared config and credentials files have no such profile; {}",
                                     config.profile.empty() ? "AWS_PROFILE" : "awsProfileName", client::quote(profile),
                                     where_profiles_are(variables)));
  }
  if (profile.empty()) profile = "default";
  const Settings settings{variables, profiles->contains(profile) ? profiles->at(profile) : Fields()};

  const Result<std::string> region = cluster_region(config, bootstrap_hosts, settings);
  if (!region) return region.error();
  const std::string sts_region = config.sts_region.empty() ? default_region(settings) : config.sts_region;
  Chain chain(settings, *profiles, sts_region.empty() ? *region : sts_region);
  Found source = configured_source(config, chain, profile);
  if (!source) return source.error();
  if (*source) return Identity{std::move(**source), *region, chain.doubt()};
  if (!config.profile.empty()) {
    return misconfigured(
        fmt::format("awsProfileName is {}, but that profile has no credentials", client::quote(profile)));
  }
  return misconfigured(
      (chain.doubt().empty() ? "" : chain.doubt() + "; ") +
      "there are no AWS credentials in the environment, the shared files or a container, and "
      "AWS_EC2_METADATA_DISABLED is true: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
}

}  // namespace weir::logins::aws
