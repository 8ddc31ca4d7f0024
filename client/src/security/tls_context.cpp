#include "client/src/security/tls_context.hpp"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <type_traits>
#include <utility>
#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <openssl/ssl.h>

#include "client/src/config/text.hpp"
#include "client/src/security/file_watch.hpp"
#include "client/src/security/shared_within.hpp"
#include "client/src/security/tls_credentials.hpp"
#include "client/src/security/tls_socket.hpp"

namespace weir::client {
namespace {

Error bad_tls_config(std::string cause) { return {ErrorCode::invalid_config, std::move(cause)}; }

/// A new context has the limits of the system's openssl.cnf, or 0 for none. They are never widened.
Result<void> narrow_versions(SSL_CTX* context, long oldest, long newest) {
  oldest = std::max(oldest, SSL_CTX_get_min_proto_version(context));
  if (const long limit = SSL_CTX_get_max_proto_version(context); limit != 0) newest = std::min(newest, limit);
  if (oldest > newest) {
    return bad_tls_config(
        "the system's OpenSSL configuration (MinProtocol, MaxProtocol) allows no version of TLS that "
        "ssl.enabled.protocols and ssl.cipher.suites do");
  }
  SSL_CTX_set_min_proto_version(context, oldest);
  SSL_CTX_set_max_proto_version(context, newest);
  return {};
}

Result<void> set_versions_and_ciphers(SSL_CTX* context, const SslConfig& config) {
  const auto is_enabled = [&](std::string_view version) {
    return std::ranges::any_of(config.enabled_protocols, [&](const auto& name) { return same_word(name, version); });
  };
  bool has_1_2 = is_enabled("TLSv1.2");
  bool has_1_3 = is_enabled("TLSv1.3");

  if (!config.cipher_suites.empty()) {
    // OpenSSL keeps the suites of TLS 1.3 apart, and has names of its own for the older ones.
    std::vector<std::string> older;
    std::vector<std::string> newer;
    bool has_java_names = false;
    for (const std::string& name : config.cipher_suites) {
      if (!name.starts_with("TLS_")) {
        older.push_back(name);
        continue;
      }
      has_java_names = true;
      const std::string own_name = OPENSSL_cipher_name(name.c_str());
      if (own_name != "(NONE)") (own_name == name ? newer : older).push_back(own_name);
    }
    // An anonymous suite has no certificate to check, and a null one does not encrypt.
    const std::string older_list = absl::StrJoin(older, ":") + ":!aNULL:!eNULL";
    has_1_2 &= SSL_CTX_set_cipher_list(context, older_list.c_str()) == 1 && !older.empty();
    // A list in OpenSSL's names says nothing of TLS 1.3, unless it matches no suite at all.
    has_1_3 &= has_java_names
                   ? SSL_CTX_set_ciphersuites(context, absl::StrJoin(newer, ":").c_str()) == 1 && !newer.empty()
                   : ERR_peek_error() == 0;
    ERR_clear_error();
  }
  if (!has_1_2 && !has_1_3)
    return bad_tls_config("ssl.cipher.suites has no known suite for any of ssl.enabled.protocols");
  return narrow_versions(context, has_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION, has_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
}

Result<void> configure(SSL_CTX& context, const SslConfig& config, const Trust& trust, const Identity& identity) {
  if (auto done = set_versions_and_ciphers(&context, config); !done) return done;
  SSL_CTX_set_verify(&context, config.certificate_verification ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  // As in Java, whatever the store holds is trusted, also if it is not a root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(&context), X509_V_FLAG_PARTIAL_CHAIN);
  if (auto done = trust.apply_to(context); !done) return done;
  return identity.apply_to(context);
}

/// The process may change its directory before the files are read again.
SslConfig with_absolute_paths(SslConfig config) {
  for (std::string* path :
       {&config.truststore_location, &config.keystore_location, &config.key_location, &config.certificate_location}) {
    std::error_code failure;
    if (const auto absolute = std::filesystem::absolute(*path, failure); !failure) *path = absolute;
  }
  return config;
}

std::vector<std::string> settings_of(const SslConfig& config) {
  // A binding, so that a new member cannot be forgotten.
  const auto& [a, b, c, d, e, f, g, h, i, j, checks_host, verifies, protocols, suites] = config;
  return {a,
          b,
          c,
          d,
          e,
          f,
          g,
          h,
          i,
          j,
          fmt::format("{} {} {} {}", checks_host, verifies, absl::StrJoin(protocols, ","), absl::StrJoin(suites, ","))};
}

}  // namespace

Result<void> configure_tls(SSL_CTX& context, const SslConfig& config) {
  const auto trust = Trust::load(config);
  if (!trust) return trust.error();
  const auto identity = Identity::load(config);
  if (!identity) return identity.error();
  return configure(context, config, *trust, *identity);
}

/// OpenSSL's context for new connections. Trust and identity are renewed apart, so that neither holds the other back.
class TlsContext::Shared {
 public:
  explicit Shared(const SslConfig& config)
      : config_(with_absolute_paths(config)),
        trust_{FileWatch(Trust::sources(config_))},
        identity_{FileWatch(Identity::sources(config_))} {}

  /// Errors name the paths as `given` has them.
  static Result<std::shared_ptr<Shared>> load(const SslConfig& given) {
    auto shared = std::make_shared<Shared>(given);
    auto trust = shared->trust_.files.read([&] { return Trust::load(given); });
    if (!trust) return trust.error();
    auto identity = shared->identity_.files.read([&] { return Identity::load(given); });
    if (!identity) return identity.error();
    if (!trust->folder.empty()) trust->folder = shared->config_.truststore_location;
    if (auto used = shared->use(*trust, *identity); !used) return used.error();
    shared->trust_.in_use = std::move(*trust);
    shared->identity_.in_use = std::move(*identity);
    return shared;
  }

  bool has_files() const { return trust_.files.is_active() || identity_.files.is_active(); }
  bool checks_host() const { return config_.endpoint_identification; }

  std::shared_ptr<SSL_CTX> context() const {
    const std::scoped_lock lock(context_mutex_);
    return context_;
  }

  void renew(const Logger& logger) {
    const std::scoped_lock lock(renewal_mutex_);
    renew(trust_, "trust store", logger, [&](const Trust& trust) { return use(trust, identity_.in_use); });
    renew(identity_, "client certificate", logger, [&](const Identity& identity) -> Result<void> {
      if (identity.key && is_premature(*identity.chain.front()) && !has_expired(*identity_.in_use.chain.front())) {
        return bad_tls_config("the new one is not valid yet");
      }
      return use(trust_.in_use, identity);
    });
  }

  std::atomic<bool> has_worked = false;

 private:
  template <class Content>
  struct Part {
    FileWatch files;
    Content in_use{};
    /// What was last warned of.
    std::string problem{};
  };

  template <class Content>
  void renew(Part<Content>& part, std::string_view name, const Logger& logger, const auto& try_to_use) {
    if (!part.files.has_changed()) return part.problem.clear();
    const Result<void> renewed = part.files.read([&]() -> Result<void> {
      auto content = Content::load(config_);
      if (!content) return content.error();
      Result<void> used = try_to_use(*content);
      if (used) part.in_use = std::move(*content);
      return used;
    });
    const std::string problem = renewed ? "" : renewed.error().cause();
    if (renewed) logger.info("new connections use the renewed {}", name);
    if (!renewed && problem != part.problem) logger.warn("the earlier {} stays in use: {}", name, problem);
    part.problem = problem;
  }

  Result<void> use(const Trust& trust, const Identity& identity) {
    ERR_clear_error();
    std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
    if (!context) return Error(ErrorCode::system_error, take_openssl_error()).with_context("cannot set up TLS");
    if (auto done = configure(*context, config_, trust, identity); !done) return done;
    const std::scoped_lock lock(context_mutex_);
    context_.swap(context);
    return {};
  }

  const SslConfig config_;
  /// A network thread never waits for this one.
  std::mutex renewal_mutex_;
  Part<Trust> trust_;
  Part<Identity> identity_;
  mutable std::mutex context_mutex_;
  std::shared_ptr<SSL_CTX> context_;
};

Result<TlsContext> TlsContext::load(const SslConfig& config) { return load_for({.ssl = config}, {}); }

Result<TlsContext> TlsContext::load_for(const ClientConfig& client, const Logger& logger) {
  auto shared = shared_within<Shared>(client, settings_of(client.ssl), [&] { return Shared::load(client.ssl); });
  if (!shared) return shared.error();
  return TlsContext(std::move(*shared), logger);
}

std::shared_ptr<const std::atomic<bool>> TlsContext::renew(Worker& worker) const {
  auto is_done = std::make_shared<std::atomic<bool>>(false);
  const auto job = [weak = std::weak_ptr(is_done), self = *this](const std::stop_token&) {
    const auto wanted = weak.lock();
    if (!wanted) return;
    self.shared_->renew(self.logger_);
    *wanted = true;
  };
  // Without a thread, the connection makes do with what is in use.
  if (!shared_->has_files() || !worker.post(job)) *is_done = true;
  return is_done;
}

std::unique_ptr<Socket> TlsContext::wrap(std::unique_ptr<Socket> inner, const std::string& host,
                                         std::function<void()> on_ready) const {
  return make_tls_socket(*shared_->context(), std::move(inner), host, shared_->checks_host(), std::move(on_ready));
}

void TlsContext::note_success() const { shared_->has_worked = true; }

bool TlsContext::has_worked() const { return shared_->has_worked; }

}  // namespace weir::client
