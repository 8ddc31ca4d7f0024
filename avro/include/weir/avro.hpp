#pragma once

// Avro's schemas and encodings, for structs and for generic values. Nothing here knows of a registry.

#include <weir/avro/binding.hpp>
#include <weir/avro/codec.hpp>
#include <weir/avro/json.hpp>
#include <weir/avro/schema.hpp>
#include <weir/avro/types.hpp>
#include <weir/avro/value.hpp>
