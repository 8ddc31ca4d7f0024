find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(Protobuf REQUIRED)

add_library(weir_program STATIC program/program.cpp)
weir_configure_target(weir_program)
target_link_libraries(weir_program PUBLIC weir::client CLI11::CLI11)

file(GLOB sources CONFIGURE_DEPENDS *.cpp admin/*.cpp registry/*.cpp schema/*.cpp)
add_executable(weir_cli ${sources})
add_executable(weir::cli ALIAS weir_cli)
weir_configure_target(weir_cli)
weir_merge_sources(weir_cli)
set_target_properties(weir_cli PROPERTIES OUTPUT_NAME weir)
target_link_libraries(weir_cli PRIVATE weir_program weir::consumer weir::producer weir::logins weir::schema_registry
                                       absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json
                                       protobuf::libprotobuf)

if(TARGET weir::streams)
  target_sources(weir_cli PRIVATE streams/describe.cpp)
  target_link_libraries(weir_cli PRIVATE weir::streams)
  target_compile_definitions(weir_cli PRIVATE WEIR_HAS_STREAMS)
  # The command keeps no state, so it need not load RocksDB.
  target_link_options(weir_cli PRIVATE LINKER:--as-needed)
endif()

# It only parses the command line, and CLI11 is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
