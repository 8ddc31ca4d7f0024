#pragma once

#include <string>

#include <weir/record.hpp>
#include <weir/result.hpp>

#include "tools/cli/decoder.hpp"
#include "tools/cli/report.hpp"

namespace weir::cli {

// Each is one object on one line, with no control characters and no line end.

/// A table becomes an array of objects.
std::string to_json(const Report& report);

/// With kcat's field names. Bytes that are not UTF-8 are given in Base64, and a further field says so.
Result<std::string> to_json(const RecordView& record, const Decoder& key, const Decoder& value,
                            const std::stop_token& stop);

}  // namespace weir::cli
