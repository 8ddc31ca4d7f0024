find_package(nlohmann_json 3.11 REQUIRED)

weir_add_module(schema_registry PUBLIC weir::avro weir::logins weir::serde
                PRIVATE absl::strings $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
