#include "logins/src/aws/endpoints.hpp"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "client/src/config/text.hpp"
#include "logins/src/http/http.hpp"

namespace weir::logins::aws {
namespace {

Result<std::string> checked_url(std::string_view variable, const std::string& url) {
  if (http::parse_url(url)) return url;
  return Error(ErrorCode::invalid_config,
               fmt::format("{} must be a URL that starts with http:// or https://", variable));
}

/// As in "us-gov-west-1".
bool looks_like_a_region(const std::string& label) {
  return std::ranges::count(label, '-') >= 2 && absl::ascii_isalpha(label.front()) && absl::ascii_isdigit(label.back());
}

}  // namespace

std::string Settings::get(const char* variable, std::string_view key) const {
  const std::string value = variables(variable);
  return value.empty() ? field(profile, key) : value;
}

std::string region_of_host(const std::string& host) {
  std::string name = absl::AsciiStrToLower(host);
  if (name.ends_with('.')) name.pop_back();
  if (!name.ends_with(".amazonaws.com") && !name.ends_with(".amazonaws.com.cn") && !name.ends_with(".aws")) return {};
  const std::vector<std::string> labels = absl::StrSplit(name, '.');
  // From the right, since a cluster's own name may look like anything.
  for (std::size_t i = labels.size() - 1; i > 0; --i) {
    if (labels[i - 1].starts_with("kafka") && looks_like_a_region(labels[i])) return labels[i];
  }
  return {};
}

std::string default_region(const Settings& settings) {
  const std::string region = settings.variables("AWS_REGION");
  return region.empty() ? settings.get("AWS_DEFAULT_REGION", "region") : region;
}

Result<void> check_region(const std::string& region) {
  const auto fits = [](char c) { return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-'; };
  if (!region.empty() && std::ranges::all_of(region, fits)) return {};
  return Error(ErrorCode::invalid_config,
               fmt::format("the AWS region {} is not a name such as eu-west-1", client::quote(region)));
}

Result<std::string> sts_url(const Settings& settings, const std::string& region) {
  if (auto valid = check_region(region); !valid) return valid.error();
  if (const std::string own = settings.variables("AWS_ENDPOINT_URL_STS"); !own.empty()) {
    return checked_url("AWS_ENDPOINT_URL_STS", own);
  }
  if (const std::string all = settings.get("AWS_ENDPOINT_URL", "endpoint_url"); !all.empty()) {
    return checked_url("AWS_ENDPOINT_URL", all);
  }
  // GovCloud's usual endpoints are its FIPS ones.
  const bool is_fips = client::same_word(settings.get("AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint"), "true") &&
                       !region.starts_with("us-gov-");
  return fmt::format("https://sts{}.{}.amazonaws.com{}/", is_fips ? "-fips" : "", region,
                     region.starts_with("cn-") ? ".cn" : "");
}

Result<std::string> container_url(const Settings& settings) {
  constexpr std::string_view ecs_agent = "169.254.170.2";
  if (const std::string path = settings.variables("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); !path.empty()) {
    return fmt::format("http://{}{}{}", ecs_agent, path.starts_with('/') ? "" : "/", path);
  }
  constexpr const char* variable = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
  std::string full = settings.variables(variable);
  if (full.empty()) return full;
  const Result<http::Url> url = http::parse_url(full);
  if (url && (url->uses_tls || url->is_loopback() || url->host == ecs_agent || url->host == "169.254.170.23" ||
              url->host == "[fd00:ec2::23]")) {
    return full;
  }
  return Error(ErrorCode::invalid_config,
               fmt::format("{} must be an https URL, or an http one of loopback or of ECS's or EKS's agent", variable));
}

Result<std::string> instance_metadata_url(const Settings& settings) {
  if (client::same_word(settings.variables("AWS_EC2_METADATA_DISABLED"), "true")) return std::string();
  constexpr const char* variable = "AWS_EC2_METADATA_SERVICE_ENDPOINT";
  if (std::string url = settings.get(variable, "ec2_metadata_service_endpoint"); !url.empty()) {
    if (url.ends_with('/')) url.pop_back();
    return checked_url(variable, url);
  }
  const std::string mode = settings.get("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "ec2_metadata_service_endpoint_mode");
  return client::same_word(mode, "IPv6") ? "http://[fd00:ec2::254]" : "http://169.254.169.254";
}

}  // namespace weir::logins::aws
