find_package(Catch2 REQUIRED)

# Test code is not optimised: it compiles several times faster, and the library under test still is.
function(weir_configure_test_target target)
  weir_configure_target(${target})
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "/kafka\\.cpp$")
add_library(test_support STATIC ${support_sources})
weir_configure_test_target(test_support)
target_link_libraries(test_support PUBLIC weir::client Catch2::Catch2 fmt::fmt absl::flat_hash_map absl::btree)
set_source_files_properties(support/process.cpp PROPERTIES COMPILE_DEFINITIONS
                            "WEIR_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";WEIR_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")

# Apart, so that unit tests need not build the model cluster.
add_library(test_clusters STATIC support/kafka.cpp)
weir_configure_test_target(test_clusters)
target_link_libraries(test_clusters PUBLIC test_support PRIVATE weir::testing)

# Makes one test program from the sources in a folder. LABEL is "unit" or "conformance".
function(weir_add_test_program name folder label)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name} ${sources})
  weir_configure_test_target(${name})
  weir_merge_sources(${name})
  target_link_libraries(${name} PRIVATE test_support ${ARGN})
  if(label STREQUAL "conformance")
    target_link_libraries(${name} PRIVATE test_clusters)
    # tools/test sets it to leave out the tags that an old broker cannot run. Slow cases get a test of their own.
    set(filter ${WEIR_CONFORMANCE_FILTER}~[slow])
  endif()
  add_test(NAME ${name} COMMAND ${name} ${filter})
  set_tests_properties(${name} PROPERTIES LABELS ${label})
endfunction()

# Runs a conformance program on the model cluster too, as <name>_on_model. Further arguments are labels.
function(weir_run_on_model name)
  add_custom_target(${name}_on_model DEPENDS ${name}_conformance)
  add_test(NAME ${name}_on_model COMMAND ${name}_conformance ~[real]~[slow])
  set(labels unit ${ARGN})
  set_tests_properties(${name}_on_model PROPERTIES LABELS "${labels}"
                                                   ENVIRONMENT "WEIR_BOOTSTRAP=model;WEIR_KAFKA_VERSION=")
endfunction()

foreach(module protocol assignor client consumer producer serde avro logins schema_registry streams)
  weir_add_test_program(${module}_tests ${module} unit weir::${module})
endforeach()
target_link_libraries(streams_tests PRIVATE weir::testing)
weir_add_test_program(testing_tests testing unit weir::testing)
weir_add_test_program(model_tests model unit weir::streams)
# Each family has a test of its own for the many seeds, so that they can run side by side.
foreach(family windows cogroups window-chains window-regrouping window-joins stream-joins join-chains disorder tables
               update-streams lookups expiry)
  add_custom_target(model_${family} DEPENDS model_tests)
  add_test(NAME model_${family} COMMAND model_tests [${family}])
  set_tests_properties(model_${family} PROPERTIES LABELS "unit;slow" ENVIRONMENT WEIR_SEEDS=2000)
endforeach()
weir_add_test_program(limits_tests limits unit weir::consumer)
# Apart, so that the clients' run under a sanitizer need not build Streams.
weir_add_test_program(json_limits_tests json_limits unit weir::serde)

# tools/fuzz builds these with Clang. This target is there so that tools/lint knows their flags.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
weir_configure_test_target(fuzz_targets)
weir_merge_sources(fuzz_targets)
target_link_libraries(fuzz_targets PRIVATE weir::streams weir::schema_registry)

weir_add_test_program(schedule_tests schedules unit weir::consumer weir::producer)

weir_add_test_program(client_conformance conformance/client conformance weir::client)
weir_add_test_program(consumer_conformance conformance/consumer conformance weir::consumer weir::producer)
weir_add_test_program(producer_conformance conformance/producer conformance weir::consumer weir::producer)
target_sources(producer_conformance PRIVATE conformance/outages/relay.cpp)
weir_add_test_program(transactions_conformance conformance/transactions conformance weir::consumer weir::producer)
weir_add_test_program(streams_conformance conformance/streams conformance weir::streams)
weir_add_test_program(time_conformance conformance/time conformance weir::streams)
target_sources(time_conformance PRIVATE conformance/streams/helpers.cpp)
weir_add_test_program(differential_conformance conformance/differential conformance weir::streams PkgConfig::re2
                      absl::strings)
# The families use the same short names for their topologies.
file(GLOB families conformance/differential/families/*.cpp)
set_source_files_properties(${families} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
weir_add_test_program(takeover_conformance conformance/takeover conformance weir::streams absl::strings)
target_sources(takeover_conformance PRIVATE conformance/streams/helpers.cpp)
weir_add_test_program(metrics_conformance conformance/metrics conformance weir::streams)
target_sources(metrics_conformance PRIVATE conformance/streams/helpers.cpp)

weir_add_test_program(outage_conformance conformance/outages conformance weir::streams)
target_sources(outage_conformance PRIVATE conformance/streams/helpers.cpp conformance/consumer/consuming.cpp)
# The manual's loops are extracted now and not in the build, so that tools/lint finds them.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
file(GLOB manual_pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set(extract_loops ${CMAKE_CURRENT_SOURCE_DIR}/conformance/manual/extract_loops.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${extract_loops} ${manual_pages})
execute_process(COMMAND ${Python3_EXECUTABLE} ${extract_loops} ${CMAKE_CURRENT_BINARY_DIR}/manual_loops.inc
                        ${manual_pages} COMMAND_ERROR_IS_FATAL ANY)
weir_add_test_program(loops_conformance conformance/manual conformance weir::streams)
target_sources(loops_conformance PRIVATE conformance/consumer/consuming.cpp conformance/outages/relay.cpp)
target_include_directories(loops_conformance PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(long_outage_conformance DEPENDS loops_conformance)
add_test(NAME long_outage_conformance COMMAND loops_conformance [slow])
set_tests_properties(long_outage_conformance PROPERTIES LABELS "conformance;slow")
weir_add_test_program(interop_conformance conformance/interop conformance weir::consumer weir::producer absl::strings)
weir_add_test_program(mixed_conformance conformance/mixed conformance weir::consumer weir::producer)
target_sources(mixed_conformance PRIVATE conformance/consumer/consuming.cpp)
weir_add_test_program(recovery_conformance conformance/recovery conformance weir::consumer weir::producer)
# The longest start first.
set_tests_properties(recovery_conformance mixed_conformance PROPERTIES COST 100 TIMEOUT 1800)
if(WEIR_SANITIZE)
  # Its millions of records take about ten times as long.
  set_tests_properties(recovery_conformance PROPERTIES TIMEOUT 3600)
endif()
add_executable(key_count programs/key_count.cpp)
weir_configure_test_target(key_count)
# Millions of records pass through its templates.
target_compile_options(key_count PRIVATE -O1)
target_link_libraries(key_count PRIVATE weir::streams)
add_dependencies(recovery_conformance key_count)
if(WEIR_PROGRAMS)
  weir_add_test_program(cli_conformance conformance/cli conformance weir::producer)
  weir_add_test_program(security_conformance conformance/security conformance weir::consumer weir::producer)
  weir_add_test_program(identity_conformance conformance/identity conformance weir::streams)
  target_sources(identity_conformance PRIVATE conformance/streams/helpers.cpp)
  add_dependencies(identity_conformance weir_cli)
  add_dependencies(security_conformance weir_cli)
  add_dependencies(cli_conformance weir_cli word_count)
  add_dependencies(streams_conformance word_count)
  weir_add_test_program(upgrade_conformance conformance/upgrade conformance weir::consumer weir::producer)
  target_sources(upgrade_conformance PRIVATE conformance/streams/helpers.cpp)
  add_dependencies(upgrade_conformance word_count)
  # Its first run builds an earlier release.
  set_tests_properties(upgrade_conformance PROPERTIES LABELS "conformance;slow" TIMEOUT 2700)
  weir_add_test_program(local_state_conformance conformance/local_state conformance weir::streams absl::strings)
  target_sources(local_state_conformance PRIVATE conformance/streams/helpers.cpp conformance/outages/relay.cpp)
  add_dependencies(local_state_conformance weir_cli)
endif()
if(TARGET price_bars)
  weir_add_test_program(examples_tests examples unit avro_join_topology price_bars_topology order_enrichment_topology)
  weir_add_test_program(examples_conformance conformance/examples conformance weir::consumer weir::producer
                        httplib::httplib)
  target_sources(examples_conformance PRIVATE conformance/streams/helpers.cpp)
  add_dependencies(examples_conformance price_bars order_enrichment)
  weir_add_test_program(survival_conformance conformance/survival conformance weir::streams weir::schema_registry
                        weir::logins absl::strings)
  target_sources(survival_conformance PRIVATE conformance/streams/helpers.cpp)
  add_dependencies(survival_conformance avro_join)
  set_tests_properties(survival_conformance PROPERTIES LABELS "conformance;slow;judged")
endif()
if(TARGET positions_messages)
  weir_add_test_program(protobuf_example_tests protobuf_example unit weir::streams positions_messages)
  add_dependencies(protobuf_example_tests protobuf_positions)
endif()

foreach(name client producer transactions)
  weir_run_on_model(${name})
endforeach()
foreach(name consumer streams time metrics outage loops cli identity local_state)
  if(TARGET ${name}_conformance)
    weir_run_on_model(${name} slow)
  endif()
endforeach()

# What these parts' tests need beyond Weir, and the programs that outside judges judge.
foreach(part registry avro logins cli)
  include(cmake/${part}.cmake)
endforeach()

add_subdirectory(tools)
