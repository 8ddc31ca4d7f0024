find_package(nlohmann_json 3.11 REQUIRED)
find_package(valijson REQUIRED)

weir_add_module(schema_registry PUBLIC weir::avro weir::logins weir::serde
                PRIVATE absl::cleanup absl::strings PkgConfig::re2 $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
                        $<BUILD_INTERFACE:valijson>)
