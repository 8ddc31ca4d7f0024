#pragma once

// All of the Schema Registry's API that needs no other library. <weir/schema_registry/json_schema.hpp> needs
// nlohmann-json, and <weir/schema_registry/protobuf.hpp> needs Protobuf.

#include <weir/schema_registry/avro.hpp>
#include <weir/schema_registry/client.hpp>
#include <weir/schema_registry/config.hpp>
#include <weir/schema_registry/framing.hpp>
#include <weir/schema_registry/json_validator.hpp>
#include <weir/schema_registry/schema.hpp>
