#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <weir/record.hpp>

#include "tools/cli/client_options.hpp"
#include "tools/cli/registry/payload.hpp"
#include "tools/cli/registry/schema_file.hpp"

namespace weir::cli {

/// With neither a file nor an id, it is the subject's latest.
struct SchemaChoice {
  std::optional<sr::SchemaType> type{};
  std::optional<std::string> file{};
  std::optional<std::int32_t> id{};
  /// Of a Protobuf message, or of the record whose subject is meant.
  std::string message{};

  bool is_set() const { return type || file || id || !message.empty(); }
};

struct EncodingOptions {
  SchemaChoice key{};
  SchemaChoice value{};
  std::vector<std::string> import_folders{};
};

/// Turns the keys and values that are to have a schema from JSON into bytes.
class RecordEncoder {
 public:
  /// Reads or fetches the schemas, and throws if it cannot. A file is registered only with the first record that fits.
  RecordEncoder(const EncodingOptions& options, const ClientOptions& client, const std::string& topic,
                const std::stop_token& stop);

  /// Null stays null. The result is valid until the next call.
  Result<ProducerRecord> encode(ProducerRecord record);

 private:
  struct Part {
    RecordPart which;
    PayloadWriter writer{};
    std::optional<SchemaFile> file{};
    /// Empty while the file is not registered.
    std::optional<sr::RegisteredSchema> registered{};
    std::string subject{};
    std::string payload{};
    std::string bytes{};
  };

  Part prepare(RecordPart which, const SchemaChoice& choice, const std::vector<std::string>& import_folders) const;
  sr::RegisteredSchema fetch(RecordPart which, const SchemaChoice& choice) const;
  Result<void> frame(Part& part);

  std::string topic_;
  Wait wait_;
  sr::Client registry_;
  std::vector<Part> parts_;
  SerdeHeaders headers_;
};

}  // namespace weir::cli
