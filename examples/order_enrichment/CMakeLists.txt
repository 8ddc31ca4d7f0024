# Debian describes it only to pkg-config, and its own build only to CMake.
pkg_check_modules(cpp_httplib QUIET IMPORTED_TARGET GLOBAL cpp-httplib)
if(cpp_httplib_FOUND)
  add_library(httplib::httplib ALIAS PkgConfig::cpp_httplib)
else()
  find_package(httplib REQUIRED GLOBAL)
endif()

# The topology is a library, so that its tests can link it too.
add_library(order_enrichment_topology STATIC topology.cpp)
weir_configure_target(order_enrichment_topology)
target_link_libraries(order_enrichment_topology PUBLIC weir::streams PRIVATE nlohmann_json::nlohmann_json)

add_executable(order_enrichment main.cpp http_server.cpp)
weir_configure_target(order_enrichment)
target_link_libraries(order_enrichment PRIVATE order_enrichment_topology weir_program httplib::httplib)
