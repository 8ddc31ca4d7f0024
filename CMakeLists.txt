cmake_minimum_required(VERSION 3.25)
project(weir VERSION 0.1.0 DESCRIPTION "A Kafka client and Kafka Streams runtime for C++20" LANGUAGES CXX)

option(WEIR_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_PROGRAMS "Build the weir command and the examples" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BENCHMARKS "Build the programs of tools/bench, which need librdkafka" OFF)
option(WEIR_WERROR "Treat compiler warnings as errors" OFF)
set(WEIR_SANITIZE "" CACHE STRING "Build with this sanitizer: address or thread")

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

add_subdirectory(protocol)
add_subdirectory(assignor)
add_subdirectory(client)
add_subdirectory(consumer)
add_subdirectory(producer)
add_subdirectory(streams)

if(WEIR_PROGRAMS)
  add_subdirectory(tools/cli)
  add_subdirectory(tools/faults)
  add_subdirectory(examples)
endif()

if(WEIR_BENCHMARKS)
  add_subdirectory(tools/benchmarks)
endif()

if(WEIR_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
