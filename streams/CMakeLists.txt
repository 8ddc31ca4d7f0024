weir_add_module(streams PUBLIC weir::consumer weir::producer PRIVATE absl::btree absl::cleanup absl::strings PkgConfig::rocksdb)
