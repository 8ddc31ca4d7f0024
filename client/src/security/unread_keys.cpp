#include "client/src/security/unread_keys.hpp"

#include <algorithm>
#include <string>

#include <fmt/core.h>

#include "client/src/config/known_keys.hpp"
#include "client/src/config/text.hpp"
#include "client/src/logger.hpp"
#include "client/src/security/mechanisms.hpp"
#include "client/src/security/protocols.hpp"

namespace weir::client {
namespace {

constexpr std::string_view protocol_key = "security.protocol";

/// Whether Kafka Streams, Spring or a container's start script would hand the key to a Kafka client as a security
/// setting, or whether it is a slip for the protocol's key.
bool asks_for_security(std::string_view key, std::string_view value) {
  const std::string plain = plain_spelling(key);
  const auto has = [&plain](std::string_view part) { return plain.find(part) != std::string::npos; };
  if (has("schema.registry.")) return false;
  if (plain.ends_with(protocol_key) || resembles(key, protocol_key)) return !same_word(value, "PLAINTEXT");
  const bool is_wrapped = !streams_prefix_of(plain).empty() || plain.starts_with("spring.kafka.");
  return is_wrapped && (has(".ssl.") || has(".sasl.") || has(".jaas."));
}

}  // namespace

Result<void> check_unread_security(const Properties& properties, const ClientConfig& config,
                                   const std::vector<std::string_view>& inner_prefixes) {
  const Logger log(config, "config");
  for (const Properties::Entry& entry : properties.entries()) {
    const std::string_view key = trim(entry.key);
    const std::string_view value = trim(entry.value);
    if (value.empty()) continue;
    const std::string origin = entry.origin.empty() ? "" : entry.origin + ": ";
    const std::string_view prefix = streams_prefix_of(key);
    const bool is_read_later = std::ranges::count(inner_prefixes, prefix) > 0 && is_listed_key(key);

    if (config.security_protocol == SecurityProtocol::unset && !is_read_later && asks_for_security(key, value)) {
      return Error(ErrorCode::invalid_config,
                   fmt::format("{}this client does not read {} and would connect in plaintext: set "
                               "security.protocol and the other security keys under their plain names, or set "
                               "security.protocol=PLAINTEXT",
                               origin, quote(key)));
    }
    if ((key == "sasl.mechanism" || key == "sasl.mechanisms") && value == config.sasl.mechanism &&
        uses_sasl(config.security_protocol) && !is_built_in(value)) {
      // No error yet, as the application may go on to supply it.
      log.warn("{}the mechanism {} is not built in, and needs ClientConfig::sasl.custom_mechanism", origin,
               quote(value));
    }
  }
  return {};
}

}  // namespace weir::client
