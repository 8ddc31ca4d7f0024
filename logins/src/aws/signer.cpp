#include "logins/src/aws/signer.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/time/time.h>
#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

namespace weir::logins::aws {
namespace {

constexpr const char* algorithm = "AWS4-HMAC-SHA256";
constexpr const char* user_agent = "weir";
constexpr const char* msk_service = "kafka-cluster";

using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

std::string sha256_hex(std::string_view text) {
  Digest digest{};
  if (EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1) throw std::bad_alloc();
  return absl::BytesToHexString(std::string(digest.begin(), digest.end()));
}

std::string hmac(const std::string& key, std::string_view text) {
  Digest digest{};
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), reinterpret_cast<const unsigned char*>(text.data()),
           text.size(), digest.data(), nullptr) == nullptr) {
    throw std::bad_alloc();
  }
  return {digest.begin(), digest.end()};
}

std::string time_of(const Signing& signing, const char* format = "%Y%m%dT%H%M%SZ") {
  return absl::FormatTime(format, absl::FromUnixMillis(signing.now), absl::UTCTimeZone());
}

std::string scope_of(const Signing& signing, const char* service) {
  return fmt::format("{}/{}/{}/aws4_request", time_of(signing, "%Y%m%d"), signing.region, service);
}

std::string signature_for(const Signing& signing, const char* service, const std::string& canonical_request) {
  std::string key = "AWS4" + signing.credentials.secret_access_key;
  for (const std::string& part :
       std::array<std::string, 4>{time_of(signing, "%Y%m%d"), signing.region, service, "aws4_request"}) {
    key = hmac(key, part);
  }
  return absl::BytesToHexString(hmac(key, fmt::format("{}\n{}\n{}\n{}", algorithm, time_of(signing),
                                                      scope_of(signing, service), sha256_hex(canonical_request))));
}

/// The query of a GET that asks `host` for leave to connect. A field may be empty, and is then not sent.
http::Pairs presigned_connect(const Signing& signing, const std::string& host) {
  http::Pairs query{{"Action", "kafka-cluster:Connect"},
                    {"X-Amz-Algorithm", algorithm},
                    {"X-Amz-Credential", signing.credentials.access_key_id + '/' + scope_of(signing, msk_service)},
                    {"X-Amz-Date", time_of(signing)},
                    {"X-Amz-Expires", "900"},
                    {"X-Amz-SignedHeaders", "host"},
                    {"X-Amz-Security-Token", signing.credentials.session_token}};
  http::Pairs sorted = query;
  std::ranges::sort(sorted);
  const std::string canonical =
      fmt::format("GET\n/\n{}\nhost:{}\n\nhost\n{}", http::form(sorted), host, sha256_hex(""));
  query.emplace_back("X-Amz-Signature", signature_for(signing, msk_service, canonical));
  query.emplace_back("User-Agent", user_agent);
  return query;
}

}  // namespace

std::string msk_token(const Signing& signing) {
  const std::string host = fmt::format("kafka.{}.amazonaws.com", signing.region);
  return absl::WebSafeBase64Escape(fmt::format("https://{}/?{}", host, http::form(presigned_connect(signing, host))));
}

std::string msk_payload(const Signing& signing, const std::string& host) {
  Fields payload{{"version", "2020_10_22"}, {"host", host}};
  for (const auto& [name, value] : presigned_connect(signing, host)) {
    if (!value.empty()) payload[absl::AsciiStrToLower(name)] = value;
  }
  return to_json(payload);
}

http::Pairs sts_headers(const Signing& signing, const http::Url& url, const std::string& body) {
  // In the order of their names, as they are signed.
  http::Pairs headers{{"content-type", "application/x-www-form-urlencoded"},
                      {"host", url.port.empty() ? url.host : url.host + ':' + url.port},
                      {"x-amz-date", time_of(signing)}};
  const Credentials& credentials = signing.credentials;
  if (!credentials.session_token.empty()) headers.emplace_back("x-amz-security-token", credentials.session_token);
  std::string lines;
  std::string names;
  for (const auto& [name, value] : headers) {
    lines += fmt::format("{}:{}\n", name, value);
    names += names.empty() ? name : ';' + name;
  }
  const std::string canonical = fmt::format("POST\n{}\n\n{}\n{}\n{}", url.path, lines, names, sha256_hex(body));
  headers.emplace_back("authorization", fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", algorithm,
                                                    credentials.access_key_id, scope_of(signing, "sts"), names,
                                                    signature_for(signing, "sts", canonical)));
  return headers;
}

}  // namespace weir::logins::aws
