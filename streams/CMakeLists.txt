# Only its headers are used, and only in src/json.cpp.
find_package(nlohmann_json 3.11 REQUIRED)

weir_add_module(streams PUBLIC weir::consumer weir::producer
                PRIVATE absl::btree absl::cleanup absl::strings PkgConfig::rocksdb
                        $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
