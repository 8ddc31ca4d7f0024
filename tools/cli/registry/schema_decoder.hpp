#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tools/cli/registry/payload.hpp"

namespace weir::cli {

/// In the registry's spelling.
std::string guid_text(const Uuid& guid);

/// Prints keys and values as JSON, each by the schema that it names.
class SchemaDecoder {
 public:
  /// Sends nothing. Throws if the properties name no registry.
  explicit SchemaDecoder(const Properties& properties);

  /// Appends one line, without its end. It asks the registry once: in an outage it fails with `service_unavailable`.
  Result<sr::SchemaId> decode(sr::SchemaType type, std::string_view bytes, const SerdeContext& context,
                              std::string& out);

 private:
  sr::Client registry_;
  std::map<std::pair<sr::SchemaType, std::string>, PayloadReader> readers_;
};

}  // namespace weir::cli
