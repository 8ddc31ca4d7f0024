set(WEIR_RDKAFKA_PREFIX "" CACHE PATH "Where the librdkafka to compare with is installed, if not on the system")
find_path(rdkafka_include librdkafka/rdkafka.h HINTS ${WEIR_RDKAFKA_PREFIX}/include NO_CACHE REQUIRED)
find_library(rdkafka_library rdkafka HINTS ${WEIR_RDKAFKA_PREFIX}/lib NO_CACHE REQUIRED)

add_library(bench_measurement STATIC measurement.cpp payload.cpp latency.cpp)
weir_configure_target(bench_measurement)
target_link_libraries(bench_measurement PUBLIC Threads::Threads)

add_library(bench_topics STATIC topics.cpp)
weir_configure_target(bench_topics)
target_link_libraries(bench_topics PUBLIC bench_measurement weir::consumer)

find_package(nlohmann_json 3.11 REQUIRED)
add_library(bench_purchases STATIC order.cpp purchase.cpp)
weir_configure_target(bench_purchases)
target_link_libraries(bench_purchases PUBLIC nlohmann_json::nlohmann_json PRIVATE fmt::fmt)

# Makes bench_<name> from <name>.cpp and these libraries.
function(weir_add_benchmark name)
  add_executable(bench_${name} ${name}.cpp)
  weir_configure_target(bench_${name})
  target_compile_definitions(bench_${name} PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
  target_link_libraries(bench_${name} PRIVATE bench_measurement ${ARGN})
endfunction()

weir_add_benchmark(data bench_topics bench_purchases weir::producer absl::flat_hash_map fmt::fmt)
target_sources(bench_data PRIVATE input.cpp judge.cpp watch.cpp)
weir_add_benchmark(floor PkgConfig::isal PkgConfig::lz4 PkgConfig::zstd)
target_sources(bench_floor PRIVATE floor_producer.cpp)
weir_add_benchmark(librdkafka ${rdkafka_library})
weir_add_benchmark(weir weir::consumer weir::producer)
weir_add_benchmark(weir_serdes weir::schema_registry bench_purchases absl::strings)
weir_add_benchmark(weir_streams weir::streams weir::schema_registry bench_purchases PkgConfig::rocksdb)
target_sources(bench_weir_streams PRIVATE weir_topologies.cpp)
target_include_directories(bench_librdkafka SYSTEM PRIVATE ${rdkafka_include})

add_subdirectory(nexmark)
