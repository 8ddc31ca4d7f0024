#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::client {

/// The names that the tables of all clients have between them, without families.
std::vector<std::string> keys_in_tables();

/// As `is_known_key`, but not for a key that merely starts like some known ones.
bool is_listed_key(std::string_view key);

/// Whether any Kafka client, or a tool that shares files with one, has this key. Streams' prefixes are allowed.
bool is_known_key(std::string_view key);

/// Whether a key that starts with "topic." is one of librdkafka's client settings, and so no config of a topic.
bool is_librdkafka_topic_key(std::string_view key);

/// Whether a key without a prefix sets the protocol, certificates or a login.
bool is_security_key(std::string_view name);

/// The prefix by which Kafka Streams gives a key to one of its clients. Empty if the key has none.
std::string_view streams_prefix_of(std::string_view key);

/// In lower case, and with dots for underscores and hyphens.
std::string plain_spelling(std::string_view key);

/// Whether `key` is `name` but for its prefix, its `plain_spelling` and a slip or two.
bool resembles(std::string_view key, std::string_view name);

/// Empty if no known key is close enough to be what was meant. It compares `key` with each of them.
std::optional<std::string> nearest_key(std::string_view key);

}  // namespace weir::client
