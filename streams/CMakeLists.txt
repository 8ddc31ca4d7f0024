# Only its headers are used, and only in src/serde/json/numbers.cpp.
find_package(nlohmann_json 3.11 REQUIRED)

weir_add_module(streams PUBLIC weir::consumer weir::producer weir::testing
                PRIVATE absl::btree absl::cleanup absl::strings $<LINK_ONLY:PkgConfig::rocksdb> simdjson::simdjson
                        $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Only this one sees RocksDB's headers, so that building against another RocksDB compiles little again.
list(TRANSFORM rocksdb_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE rocksdb_options)
set_source_files_properties(src/storage/rocksdb_database.cpp PROPERTIES COMPILE_OPTIONS "${rocksdb_options}")

# It includes simdjson under another name, which must not reach its neighbours.
set_source_files_properties(src/serde/json/reader.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# It takes all of xxHash from its header, whose macros must not reach its neighbours.
target_include_directories(weir_streams SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
set_source_files_properties(src/storage/log/hashing.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
