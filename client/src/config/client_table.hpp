#pragma once

#include <string_view>
#include <vector>

#include <weir/client_config.hpp>

#include "client/src/config/table.hpp"

namespace weir::client {

Table table_of(ClientConfig& config);

/// What consumers and producers refuse alike, and an admin client has no use for.
Table record_client_table();

/// For a key that names a Java serializer or deserializer. It allows those that pass bytes as they are.
Setting byte_serializer();
/// For the character set of Java's string serializers.
Setting string_encoding();

/// The clients that the caller of `read_with_client` goes on to read.
struct InnerClients {
  std::vector<std::string_view> prefixes{};
  /// Their keys. It is only looked at.
  Table table{};
};

/// The body of a `from_properties`: reads `client`'s keys and then `own`, and warns of keys that have no effect.
Result<void> read_with_client(ClientConfig& client, const Table& own, const Properties& properties, LogSink log_sink,
                              const InnerClients& inner = {});

}  // namespace weir::client
