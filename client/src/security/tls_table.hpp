#pragma once

#include <weir/ssl_config.hpp>

#include "client/src/config/table.hpp"

namespace weir::client {

/// The keys that start with `ssl.`, for brokers or for any other server.
Table tls_table(SslConfig& ssl);

}  // namespace weir::client
