weir_add_module(streams PUBLIC weir::consumer weir::producer weir::serde weir::testing
                PRIVATE absl::btree absl::cleanup absl::strings $<LINK_ONLY:PkgConfig::rocksdb>)

# Only this one sees RocksDB's headers, so that building against another RocksDB compiles little again.
list(TRANSFORM rocksdb_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE rocksdb_options)
set_source_files_properties(src/storage/rocksdb_database.cpp PROPERTIES COMPILE_OPTIONS "${rocksdb_options}")

# It takes all of xxHash from its header, whose macros must not reach its neighbours.
target_include_directories(weir_streams SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
set_source_files_properties(src/storage/log/hashing.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
