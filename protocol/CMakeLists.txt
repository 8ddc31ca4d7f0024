weir_add_module(protocol PRIVATE PkgConfig::isal PkgConfig::lz4 PkgConfig::zstd Snappy::snappy)
target_include_directories(weir_protocol SYSTEM PRIVATE ${UTFCPP_INCLUDE_DIR})
