#include "logins/src/oauth/jwt.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <openssl/ec.h>
#include <openssl/rand.h>

#include "client/src/host/host.hpp"
#include "client/src/security/stores.hpp"
#include "logins/src/base/text.hpp"

namespace weir::logins {
namespace {

using client::Owned;
using client::PrivateKey;
using Json = nlohmann::json;

constexpr std::string_view key_file_key = "sasl.oauthbearer.assertion.private.key.file";
constexpr std::string_view template_key = "sasl.oauthbearer.assertion.template.file";
constexpr int p256_bytes = 32;

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

Error cannot_sign() {
  return {ErrorCode::invalid_config, fmt::format("cannot sign the assertion: {}", client::take_openssl_error())};
}

bool fits(const EVP_PKEY& key, std::string_view algorithm) {
  if (algorithm == "RS256") return EVP_PKEY_is_a(&key, "RSA") == 1;
  std::array<char, 64> curve{};
  return algorithm == "ES256" && EVP_PKEY_get_group_name(&key, curve.data(), curve.size(), nullptr) == 1 &&
         std::string_view(curve.data()) == SN_X9_62_prime256v1;
}

Result<PrivateKey> signing_key(const AssertionConfig& config) {
  const bool is_file = !config.private_key_file.empty();
  const Result<std::string> pem =
      is_file ? read_text_file(key_file_key, config.private_key_file) : config.private_key_pem;
  if (!pem) return pem.error();
  const auto store =
      client::Store::from_text(is_file ? key_file_key : "sasl.oauthbearer.assertion.private.key.pem", *pem);
  auto key = store.private_key({"sasl.oauthbearer.assertion.private.key.passphrase", config.private_key_passphrase});
  if (!key || fits(**key, config.algorithm)) return key;
  ERR_clear_error();
  return store.refuse(
      "it does not fit sasl.oauthbearer.assertion.algorithm: RS256 takes an RSA key, and ES256 one on the curve P-256");
}

/// A JWT has R and S side by side, where OpenSSL writes DER.
Result<std::string> raw_ecdsa(std::string der) {
  const unsigned char* next = bytes_of(der);
  const Owned<ECDSA_SIG, ECDSA_SIG_free> pair(d2i_ECDSA_SIG(nullptr, &next, static_cast<long>(der.size())));
  if (!pair) return cannot_sign();
  std::string raw(std::size_t{2} * p256_bytes, '\0');
  BN_bn2binpad(ECDSA_SIG_get0_r(pair.get()), bytes_of(raw), p256_bytes);
  BN_bn2binpad(ECDSA_SIG_get0_s(pair.get()), bytes_of(raw) + p256_bytes, p256_bytes);
  return raw;
}

Result<std::string> signature_of(std::string content, EVP_PKEY& key) {
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> context(EVP_MD_CTX_new());
  std::string signature(static_cast<std::size_t>(EVP_PKEY_get_size(&key)), '\0');
  std::size_t size = signature.size();
  if (!context || EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, &key) != 1 ||
      EVP_DigestSign(context.get(), bytes_of(signature), &size, bytes_of(content), content.size()) != 1) {
    return cannot_sign();
  }
  signature.resize(size);
  if (EVP_PKEY_is_a(&key, "RSA") == 1) return signature;
  return raw_ecdsa(std::move(signature));
}

Result<void> apply_template(const std::string& path, Json& header, Json& payload) {
  const Result<std::string> text = read_text_file(template_key, path);
  if (!text) return text.error();
  const Json given = is_shallow_json(*text) ? Json::parse(*text, nullptr, false) : Json();
  const auto is_part = [&given](const char* name) { return !given.contains(name) || given[name].is_object(); };
  if (!(given.contains("header") || given.contains("payload")) || !is_part("header") || !is_part("payload")) {
    return Error(ErrorCode::invalid_config,
                 fmt::format(R"(cannot use {} "{}": it must be JSON with the objects "header" and "payload")",
                             template_key, path));
  }
  header.update(given.value("header", Json::object()));
  payload.update(given.value("payload", Json::object()));
  return {};
}

std::string encoded(const Json& part) {
  return absl::WebSafeBase64Escape(part.dump(-1, ' ', false, Json::error_handler_t::replace));
}

Result<std::string> sign_assertion(const OidcConfig& oidc) {
  const AssertionConfig& config = oidc.assertion;
  const Result<PrivateKey> key = signing_key(config);
  if (!key) return key.error();

  Json header = Json::object();
  Json payload = Json::object();
  // The fallbacks are what OpenID Connect asks of a client's assertion.
  const auto claim = [&payload](const char* name, const std::string& value, const std::string& fallback) {
    if (!value.empty() || !fallback.empty()) payload[name] = value.empty() ? fallback : value;
  };
  claim("iss", config.issuer, oidc.client_id);
  claim("sub", config.subject, oidc.client_id);
  claim("aud", config.audience, oidc.token_endpoint_url);
  if (!config.template_file.empty()) {
    if (auto applied = apply_template(config.template_file, header, payload); !applied) return applied.error();
  }

  const auto now = std::chrono::floor<std::chrono::seconds>(client::Millis(client::host().wall_time()));
  header["alg"] = config.algorithm;
  header["typ"] = "JWT";
  payload["iat"] = now.count();
  payload["exp"] = (now + config.lifetime).count();
  payload["nbf"] = (now - config.backdating).count();
  if (config.includes_id) {
    std::string id(16, '\0');
    if (RAND_bytes(bytes_of(id), static_cast<int>(id.size())) != 1) return cannot_sign();
    payload["jti"] = absl::BytesToHexString(id);
  }

  const std::string content = encoded(header) + '.' + encoded(payload);
  const Result<std::string> signature = signature_of(content, **key);
  if (!signature) return signature.error();
  return content + '.' + absl::WebSafeBase64Escape(*signature);
}

/// Empty unless the token is a JWT.
std::string payload_of(std::string_view token) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(token), absl::MaxSplits('.', 3));
  std::string payload;
  return parts.size() == 3 && absl::WebSafeBase64Unescape(parts[1], &payload) ? payload : "";
}

}  // namespace

bool has_assertion(const AssertionConfig& config) {
  return !config.file.empty() || !config.text.empty() || !config.private_key_file.empty() ||
         !config.private_key_pem.empty();
}

Result<std::string> make_assertion(const OidcConfig& config) {
  const AssertionConfig& assertion = config.assertion;
  if (!assertion.file.empty()) return read_token_file("sasl.oauthbearer.assertion.file", assertion.file);
  if (!assertion.text.empty()) return assertion.text;
  return sign_assertion(config);
}

std::optional<client::Millis> parse_seconds(const std::string& number) {
  constexpr double most = 1e11;
  double seconds = 0;
  if (!absl::SimpleAtod(number, &seconds) || std::isnan(seconds)) return std::nullopt;
  return client::Millis(std::llround(std::clamp(seconds, 0.0, most) * 1'000));
}

std::optional<client::Millis> time_left(std::string_view token) {
  const auto expiry = parse_seconds(field(parse_json_fields(payload_of(token)).value_or(Fields()), "exp"));
  if (!expiry) return std::nullopt;
  return *expiry - client::Millis(client::host().wall_time());
}

std::string describe_claims(std::string_view token) {
  const std::string payload = payload_of(token);
  const Json claims = is_shallow_json(payload) ? Json::parse(payload, nullptr, false) : Json();
  if (!claims.is_object()) return "is no JWT";
  const auto shown = [&claims](const char* name) -> std::string {
    constexpr std::size_t longest = 200;
    if (!claims.contains(name)) return fmt::format("no {}", name);
    return fmt::format("{} {}", name, claims[name].dump(-1, ' ', true).substr(0, longest));
  };
  std::string words = fmt::format("has {}, {}, {}", shown("iss"), shown("aud"), shown("exp"));
  if (const auto left = time_left(token)) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(*left).count();
    words += seconds < 0 ? fmt::format(" ({} s ago)", -seconds) : fmt::format(" (in {} s)", seconds);
  }
  return words;
}

}  // namespace weir::logins
