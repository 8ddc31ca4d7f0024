#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "tools/cli/registry/connection.hpp"

namespace weir::cli {

/// UTF-8 of up to 4 MiB, without a byte order mark and with "\n" for each line end. Throws otherwise.
std::string read_schema_text(const std::string& path, const std::stop_token& stop);

/// A schema in a file, with the files that it imports. Failures throw.
class SchemaFile {
 public:
  /// Without a `type`, the file's name must tell it. Imports are looked for in `import_folders`, beside the file, and
  /// in the current folder.
  SchemaFile(const std::string& path, std::optional<sr::SchemaType> type, std::vector<std::string> import_folders,
             std::stop_token stop);

  const sr::ResolvedSchema& schema() const { return schema_; }

  /// Registers it, and first each import under its path. If the client is not to register schemas, finds them.
  sr::RegisteredSchema publish(const sr::Client& registry, const std::string& subject, const Wait& wait) const;

 private:
  /// `chain` has the imports that have led to this file.
  void read_imports(const std::string& path, const std::string& text, std::vector<std::string>& chain);

  std::vector<std::string> import_folders_;
  std::stop_token stop_;
  sr::ResolvedSchema schema_;
};

}  // namespace weir::cli
