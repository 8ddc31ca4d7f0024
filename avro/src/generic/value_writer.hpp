#pragma once

#include <weir/avro/value.hpp>

#include "avro/src/codec/wire.hpp"
#include "avro/src/schema/node.hpp"

namespace weir::avro::detail {

/// What becomes of the fields that the target lacks.
enum class ExtraFields { refuse, drop };

/// Checks `value` against `to` while it writes it, since each of its parts may have been given any type. Throws a
/// `Failure`.
void write_value(const Value& value, const Node& to, ExtraFields extra, Output& out, Budget& budget);

}  // namespace weir::avro::detail
