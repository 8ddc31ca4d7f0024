# A project of its own, which tools/fuzz builds with Clang. It takes only the sources that the targets reach.
cmake_minimum_required(VERSION 3.25)
project(weir_fuzz LANGUAGES CXX)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
set(WEIR_LOGINS ON)
set(WEIR_SERDES ON)
set(WEIR_STREAMS ON)
include(${root}/cmake/dependencies.cmake)

find_package(Protobuf REQUIRED)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
file(GLOB public_headers ${root}/*/include)
include_directories(${root} ${public_headers})
include_directories(SYSTEM ${ASIO_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_compile_options(-gline-tables-only -fno-omit-frame-pointer)

set(plain "")
set(checked -fsanitize=address)
set(guided -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
# For what loops over bytes. Elsewhere, optimising would cost more time than it saves in a short run.
set(optimised ${guided} -O1)

add_executable(fuzzer)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
target_link_libraries(fuzzer PRIVATE absl::flat_hash_map absl::strings absl::time fmt::fmt OpenSSL::SSL
                                     protobuf::libprotobuf PkgConfig::curl PkgConfig::isal
                                     PkgConfig::lz4 PkgConfig::re2 PkgConfig::zstd simdjson::simdjson Snappy::snappy)

# Compiles the sources of a folder that match the patterns, without ".cpp", as one translation unit.
function(add_unit options folder)
  list(TRANSFORM ARGN REPLACE "^(.+)$" "${root}/${folder}/\\1.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  string(MAKE_C_IDENTIFIER ${folder} unit)
  add_library(${unit} OBJECT ${sources})
  set_target_properties(${unit} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${unit} PRIVATE ${${options}})
  target_link_libraries(fuzzer PRIVATE ${unit})
endfunction()

add_unit(optimised protocol/src *)
add_unit(optimised protocol/src/compression *)
add_unit(optimised protocol/src/records *)
add_unit(optimised protocol/src/wire *)
add_unit(guided protocol/src/messages *)
add_unit(guided assignor/src/partition *)
add_unit(guided assignor/src/task *)
add_unit(guided client/src endpoint logger process_local properties user_code)
add_unit(plain client/src/host *)
add_unit(plain client/src/host/system *)
add_unit(optimised client/src/config *)
add_unit(guided client/src/connection frame_reader)
add_unit(plain client/src/machine backoff)
add_unit(guided client/src/metadata metadata_response)
add_unit(guided client/src/security file_watch jaas jks login_modules login_table mechanisms scram security_table
         stores tls_context tls_credentials tls_socket tls_table unread_keys)
add_unit(guided consumer/src consumer_config topic_pattern)
add_unit(guided consumer/src/group assignors)
add_unit(guided producer/src base/producer_config)
add_unit(guided streams/src/base offset_metadata)
add_unit(guided streams/src/config *)
add_unit(guided streams/src/serde *)
add_unit(guided avro/src/schema *)
add_unit(optimised avro/src/codec *)
add_unit(guided avro/src/generic *)
add_unit(guided serde/src *)
add_unit(optimised serde/src/json *)
add_unit(guided streams/src/topology topology_layout)
add_unit(guided streams/src/operators delta joins/join_stores joins/subscription)
add_unit(guided streams/src/operators/windows suppress_format)
add_unit(guided streams/src/storage checkpoint files)
add_unit(guided streams/src/storage/log *)
add_unit(plain testing/src/disk *)
add_unit(guided streams/src/state cursor store_layout)
add_unit(guided streams/src/query page_builder)
add_unit(guided streams/src/group checked_assignment task_lags classic/group_round classic/host_directory classic/metadata)
add_unit(guided tools/cli decoder escapes json pack record_format)
# The command's printer links these, but is given no registry.
add_unit(plain tools/cli/registry *)
add_unit(plain tools cli/standard_streams)
foreach(folder logins/src/base logins/src/http logins/src/oauth schema_registry/src/avro schema_registry/src/client
               schema_registry/src/framing schema_registry/src/json schema_registry/src/protobuf)
  add_unit(plain ${folder} *)
endforeach()
# These come last, so that the linker takes the instrumented copy of each inline function.
add_unit(checked tests/fuzz *)
add_unit(plain tests protocol/message_samples support/batches)

# This unit calls fmt::format_to, whose name in the system's library is not the one that Clang looks for.
target_compile_definitions(serde_src PRIVATE FMT_HEADER_ONLY)
