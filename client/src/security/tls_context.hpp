#pragma once

#include <functional>
#include <memory>
#include <string>

#include <weir/security_config.hpp>

#include "client/src/host/transport.hpp"

struct ssl_ctx_st;

namespace weir::client {

/// Gives a new context of OpenSSL the config's versions, ciphers, trust and identity. Fails with `invalid_config`.
Result<void> configure_tls(ssl_ctx_st& context, const SslConfig& config);

/// What a client's TLS connections share: whom they trust, and who they are.
class TlsContext {
 public:
  /// Reads and checks every file. Fails with `invalid_config`.
  static Result<TlsContext> load(const SslConfig& config);

  /// Encrypts `inner`, which leads to `host`. The result is connected once the TLS handshake has ended.
  /// A refusal is `tls_failed`: fatal if it is certain, and with `Recovery::retry` if a broken network looks the same.
  std::unique_ptr<Socket> wrap(std::unique_ptr<Socket> inner, const std::string& host,
                               std::function<void()> on_ready) const;

 private:
  TlsContext() = default;

  std::shared_ptr<ssl_ctx_st> context_;
  bool checks_host_ = true;
};

}  // namespace weir::client
