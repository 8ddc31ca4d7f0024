# Only its headers are used, and only in src/schema/json_tree.cpp.
find_package(nlohmann_json 3.11 REQUIRED)

weir_add_module(avro PUBLIC weir::serde PRIVATE absl::strings $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

include(${PROJECT_SOURCE_DIR}/cmake/weir_avro.cmake)
