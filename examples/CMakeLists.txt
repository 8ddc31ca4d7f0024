add_executable(word_count word_count.cpp)
weir_configure_target(word_count)
target_link_libraries(word_count PRIVATE weir::streams weir_program)

find_package(nlohmann_json 3.11 REQUIRED)
add_subdirectory(avro_join)
add_subdirectory(order_enrichment)
add_subdirectory(price_bars)
add_subdirectory(protobuf)
