#pragma once

#include <optional>
#include <span>
#include <string>

#include <weir/avro/schema.hpp>

namespace weir::cli {

/// A header with a struct for each record in `schemas`, an enum for each enum, and their bindings. The schemas must
/// have been parsed strictly, and types of one name must be the same. All goes into `name_space` if there is one, and
/// otherwise into namespaces that follow Avro's. Throws for what C++ cannot hold.
std::string generate_header(std::span<const avro::Schema> schemas, const std::optional<std::string>& name_space);

}  // namespace weir::cli
