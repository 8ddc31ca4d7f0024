#pragma once

#include <string>

#include "tools/cli/registry/payload.hpp"

// Protobuf's own mapping to JSON.

namespace weir::cli {

Result<PayloadReader> protobuf_reader(const sr::ResolvedSchema& schema);

/// `message` is a name with or without its package. Empty means the file's first.
Result<PayloadWriter> protobuf_writer(const sr::ResolvedSchema& schema, const std::string& message);

}  // namespace weir::cli
