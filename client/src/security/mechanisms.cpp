#include "client/src/security/mechanisms.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "client/src/config/suspect_values.hpp"
#include "client/src/config/text.hpp"
#include "client/src/host/host.hpp"
#include "client/src/security/linked_logins.hpp"
#include "client/src/security/scram.hpp"

namespace weir::client {
namespace {

Error bad_config(std::string cause) { return {ErrorCode::invalid_config, std::move(cause)}; }

/// RFC 4616.
class Plain final : public SaslMechanism {
 public:
  Plain(const std::string& username, const std::string& password) : message_('\0' + username + '\0' + password) {}

  Result<std::optional<std::string>> respond(std::string_view /*challenge*/, const std::stop_token& /*stop*/) override {
    return std::exchange(message_, std::nullopt);
  }

 private:
  std::optional<std::string> message_;
};

/// For a password that is probably a mistake, but may be the real one.
class WithPlaceholder final : public ExplainingMechanism {
 public:
  explicit WithPlaceholder(std::unique_ptr<SaslMechanism> inner) : inner_(std::move(inner)) {}

  Result<std::optional<std::string>> respond(std::string_view challenge, const std::stop_token& stop) override {
    return inner_->respond(challenge, stop);
  }

  std::string explain_refusal(const std::string& words) const override {
    return fmt::format("{}; the password {}", words, placeholder_remark);
  }

 private:
  std::unique_ptr<SaslMechanism> inner_;
};

/// RFC 7628.
class OAuthBearer final : public ExplainingMechanism {
 public:
  OAuthBearer(TokenCallback callback, TokenDescriber describe)
      : callback_(std::move(callback)), describe_(std::move(describe)) {}

  Result<std::optional<std::string>> respond(std::string_view challenge, const std::stop_token& stop) override {
    if (!std::exchange(has_sent_token_, true)) return present(callback_(stop));
    if (is_refused_)
      return Error(ErrorCode::sasl_authentication_failed, explain_refusal("the broker refused the token"));
    if (challenge.empty()) return std::nullopt;
    // The broker reports its error once the client has acknowledged it.
    is_refused_ = true;
    return std::string{separator};
  }

  std::string explain_refusal(const std::string& words) const override {
    return describe_ ? fmt::format("{}; {}", words, describe_(token_)) : words;
  }

 private:
  static constexpr char separator = '\x01';

  Result<std::optional<std::string>> present(const Result<OAuthToken>& token) {
    if (!token) return token.error();
    // A token that was read from a file tends to end with a line break.
    const std::string_view value = trim(token->value);
    if (value.empty() || !std::ranges::all_of(value, absl::ascii_isgraph)) {
      return Error(ErrorCode::invalid_argument, "the token is empty, or has a space or an unprintable character");
    }
    if (auto valid = check_extensions(token->extensions); !valid) return valid.error();
    token_ = value;
    std::string message = fmt::format("n,,{0}auth=Bearer {1}{0}", separator, value);
    for (const auto& [name, text] : token->extensions) {
      message += fmt::format("{}={}{}", name, text, separator);
    }
    return message + separator;
  }

  TokenCallback callback_;
  TokenDescriber describe_;
  std::string token_;
  bool has_sent_token_ = false;
  bool is_refused_ = false;
};

OAuthToken unsecured_token(const std::string& principal) {
  using namespace std::chrono;
  constexpr seconds lifetime = hours(1);
  std::string subject;
  for (const char c : principal) {
    subject += absl::ascii_iscntrl(c) || c == '"' || c == '\\' ? fmt::format("\\u{:04x}", int{c}) : std::string{c};
  }
  const auto now = floor<seconds>(milliseconds(host().wall_time()));
  const std::string claims =
      fmt::format(R"({{"sub":"{}","iat":{},"exp":{}}})", subject, now.count(), (now + lifetime).count());
  return {fmt::format("{}.{}.", absl::WebSafeBase64Escape(R"({"alg":"none"})"), absl::WebSafeBase64Escape(claims))};
}

/// `login` is null in a program without weir::logins.
Result<SaslMechanismFactory> use_linked(const LinkedLogin* login, std::string_view name, const ClientConfig& client,
                                        const Logger& logger) {
  if (login != nullptr) return (*login)(client, logger);
  return bad_config(fmt::format("{} needs the library weir::logins: link this program with it", name));
}

Result<SaslMechanismFactory> choose_oauthbearer(const ClientConfig& client, const Logger& logger) {
  const SaslConfig& config = client.sasl;
  TokenCallback callback;
  if (config.token_callback) {
    // Shared rather than copied for each login, so that it keeps its state.
    callback = [own = std::make_shared<TokenCallback>(config.token_callback)](const std::stop_token& stop) {
      Result<OAuthToken> token = (*own)(stop);
      return token ? token : token.error().with_context("the token callback failed");
    };
  } else if (config.aws.signs_tokens) {
    return use_linked(&weir_aws_msk_login, "a login with Amazon MSK IAM", client, logger);
  } else if (config.oidc.is_set()) {
    return use_linked(&weir_oidc_login, "a login with OIDC", client, logger);
  } else if (!config.unsecured_principal.empty()) {
    callback = [user = config.unsecured_principal](const std::stop_token&) { return unsecured_token(user); };
  } else {
    return bad_config(
        "sasl.mechanism is OAUTHBEARER, which needs tokens: set sasl.oauthbearer.token.endpoint.url or "
        "ClientConfig::sasl.token_callback");
  }
  return [callback](const std::string&) { return make_oauthbearer(callback); };
}

}  // namespace

Result<void> check_extensions(const std::map<std::string, std::string>& extensions) {
  for (const auto& [name, text] : extensions) {
    if (name.empty() || name == "auth" || !std::ranges::all_of(name, absl::ascii_isalpha) || text.empty() ||
        !std::ranges::all_of(text, absl::ascii_isprint)) {
      return Error(ErrorCode::invalid_argument,
                   fmt::format("the token's extension {} needs a name of letters, other than \"auth\", and a "
                               "printable value",
                               quote(name)));
    }
  }
  return {};
}

std::unique_ptr<SaslMechanism> make_oauthbearer(TokenCallback callback, TokenDescriber describe) {
  return std::make_unique<OAuthBearer>(std::move(callback), std::move(describe));
}

bool is_built_in(std::string_view mechanism) {
  const auto is = [&](std::string_view name) { return same_word(mechanism, name); };
  return is("PLAIN") || is("SCRAM-SHA-256") || is("SCRAM-SHA-512") || is("OAUTHBEARER") || is("AWS_MSK_IAM") ||
         is("GSSAPI");
}

Result<SaslMechanismFactory> choose_mechanism(const ClientConfig& client, const Logger& logger) {
  const SaslConfig& config = client.sasl;
  const auto is = [&](std::string_view name) { return same_word(config.mechanism, name); };
  if (config.custom_mechanism && !is("")) return config.custom_mechanism;
  if (is("OAUTHBEARER")) return choose_oauthbearer(client, logger);
  if (is("AWS_MSK_IAM")) return use_linked(&weir_aws_msk_login, "a login with Amazon MSK IAM", client, logger);
  if (is("GSSAPI")) return use_linked(&weir_kerberos_login, "a login with Kerberos", client, logger);
  if (!is_built_in(config.mechanism)) {
    return bad_config(fmt::format(
        "sasl.mechanism is {}: set it to PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM or GSSAPI, or "
        "supply the mechanism as ClientConfig::sasl.custom_mechanism",
        is("") ? "not set" : quote(config.mechanism) + ", which is not built in"));
  }

  if (config.username.empty() || config.password.empty()) {
    return bad_config(fmt::format(
        "sasl.mechanism is {}, but there is no {}: set sasl.username and sasl.password, or sasl.jaas.config",
        config.mechanism, config.username.empty() ? "user name" : "password"));
  }
  if ((config.username + config.password).find('\0') != std::string::npos) {
    return bad_config("sasl.username or sasl.password has a zero byte");
  }
  const ScramHash hash = is("SCRAM-SHA-256") ? ScramHash::sha256 : ScramHash::sha512;
  return [config, hash, is_plain = is("PLAIN")](const std::string&) -> std::unique_ptr<SaslMechanism> {
    std::unique_ptr<SaslMechanism> mechanism = is_plain ? std::make_unique<Plain>(config.username, config.password)
                                                        : make_scram(hash, config.username, config.password);
    if (!is_placeholder(config.password)) return mechanism;
    return std::make_unique<WithPlaceholder>(std::move(mechanism));
  };
}

}  // namespace weir::client
