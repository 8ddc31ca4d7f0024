# The topology is a library, so that its tests can link it too.
add_library(price_bars_topology STATIC topology.cpp)
weir_configure_target(price_bars_topology)
target_link_libraries(price_bars_topology PUBLIC weir::streams PRIVATE nlohmann_json::nlohmann_json)

add_executable(price_bars main.cpp)
weir_configure_target(price_bars)
target_link_libraries(price_bars PRIVATE price_bars_topology weir_program)
