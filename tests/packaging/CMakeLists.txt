find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_custom_target(packaging_conformance)
add_dependencies(packaging_conformance weir_cli weir_streams)
add_test(NAME packaging_conformance COMMAND Python3::Interpreter -B -m unittest test_packaging
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(packaging_conformance PROPERTIES LABELS conformance
                     ENVIRONMENT "WEIR_BUILD_DIR=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER}")
