#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include <weir/client_config.hpp>

#include "client/src/host/transport.hpp"
#include "client/src/logger.hpp"
#include "client/src/security/worker.hpp"

struct ssl_ctx_st;

namespace weir::client {

/// Gives a new context of OpenSSL the config's versions, ciphers, trust and identity. Fails with `invalid_config`.
Result<void> configure_tls(ssl_ctx_st& context, const SslConfig& config);

/// What a client's TLS connections share: whom they trust, and who they are. Thread-safe.
class TlsContext {
 public:
  /// Reads and checks every file. Fails with `invalid_config`.
  static Result<TlsContext> load(const SslConfig& config);
  /// The same, unless another client of the application has done so.
  static Result<TlsContext> load_for(const ClientConfig& client, const Logger& logger);

  /// Has `worker` take up the files that have changed, and then set the flag. Files that cannot be used draw a warning,
  /// and the earlier ones stay. Sockets keep what they were wrapped with.
  std::shared_ptr<const std::atomic<bool>> renew(Worker& worker) const;

  /// Encrypts `inner`, which leads to `host`. The result is connected once the TLS handshake has ended.
  /// A refusal is `tls_failed`: fatal if it is certain, and with `Recovery::retry` if a broken network looks the same.
  std::unique_ptr<Socket> wrap(std::unique_ptr<Socket> inner, const std::string& host,
                               std::function<void()> on_ready) const;

  /// Whether a broker has ever answered over it, which shows that a later refusal is not due to the settings.
  bool has_worked() const;
  void note_success() const;

 private:
  class Shared;

  TlsContext(std::shared_ptr<Shared> shared, Logger logger) : shared_(std::move(shared)), logger_(std::move(logger)) {}

  std::shared_ptr<Shared> shared_;
  Logger logger_;
};

}  // namespace weir::client
