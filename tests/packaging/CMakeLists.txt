find_package(Python3 REQUIRED COMPONENTS Interpreter)

# The fetched copy of Weir reads this, and the project around it does not. Its compiler then gets this build's commands
# with the same relative paths, so ccache has the objects.
string(TOUPPER "CMAKE_CXX_FLAGS_${CMAKE_BUILD_TYPE}" type_flags)
set(flags "${CMAKE_CXX_FLAGS} ${${type_flags}}")
file(CONFIGURE OUTPUT like_this_build.cmake @ONLY CONTENT [[
set(CMAKE_CXX_FLAGS "@flags@")
set(CMAKE_CXX_COMPILER_LAUNCHER env --chdir=${PROJECT_BINARY_DIR} CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ccache)
set(WEIR_WERROR @WEIR_WERROR@)
]])

add_custom_target(packaging_conformance)
add_dependencies(packaging_conformance weir_cli weir_streams)
add_test(NAME packaging_conformance COMMAND Python3::Interpreter -B -m unittest test_packaging test_symbols
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set(environment WEIR_BUILD_DIR=${PROJECT_BINARY_DIR} CXX=${CMAKE_CXX_COMPILER} PYTHONPATH=${PROJECT_SOURCE_DIR}/tools)
set_tests_properties(packaging_conformance PROPERTIES LABELS conformance ENVIRONMENT "${environment}")

# The test builds these outside the checkout. This target is there so that tools/lint knows their flags.
add_library(packaged_program OBJECT EXCLUDE_FROM_ALL project/count_words.cpp project/own_asio.cpp
                                                     project/with_registry.cpp sample_module/src/sample.cpp)
weir_configure_target(packaged_program)
target_include_directories(packaged_program SYSTEM PRIVATE ${ASIO_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR})
target_link_libraries(packaged_program PRIVATE weir::streams weir::schema_registry)
weir_generate_avro(packaged_program HEADER greeting.hpp SCHEMAS project/greeting.avsc)
