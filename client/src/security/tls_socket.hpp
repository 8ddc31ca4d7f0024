#pragma once

#include <functional>
#include <memory>
#include <string>

#include <openssl/types.h>

#include "client/src/host/transport.hpp"

namespace weir::client {

/// See `TlsContext::wrap`. After a short write, the next must start with the bytes that were not taken.
std::unique_ptr<Socket> make_tls_socket(SSL_CTX& context, std::unique_ptr<Socket> inner, const std::string& host,
                                        bool checks_host, std::function<void()> on_ready);

}  // namespace weir::client
