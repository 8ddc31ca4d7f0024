find_package(Python3 REQUIRED COMPONENTS Interpreter)

# tools/test builds the target that has a test's name, so each has one.
function(weir_add_python_test name module label)
  add_custom_target(${name})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest ${module} ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS ${label}
                       ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/tools;CXX=${CMAKE_CXX_COMPILER}")
endfunction()

weir_add_python_test(layering_tests test_layering unit)
weir_add_python_test(type_errors_tests test_type_errors unit)
weir_add_python_test(headers_tests test_headers unit)
weir_add_python_test(manual_tests test_manual unit)
weir_add_python_test(tools_tests test_broker unit test_lint test_bench)
weir_add_python_test(chaos_tests test_checker unit test_proxy test_read_back test_relay)
weir_add_python_test(broker_conformance test_cluster conformance)
