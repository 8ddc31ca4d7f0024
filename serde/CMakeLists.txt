# Only its headers are used, and only in src/json/numbers.cpp.
find_package(nlohmann_json 3.11 REQUIRED)

weir_add_module(serde PUBLIC weir::protocol
                PRIVATE absl::cleanup absl::strings simdjson::simdjson $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# It includes simdjson under another name, which must not reach its neighbours.
set_source_files_properties(src/json/reader.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
