if(NOT WEIR_PROGRAMS)
  return()
endif()

target_link_libraries(cli_conformance PRIVATE registry_test_support)

weir_add_test_program(cli_judged_conformance conformance/cli_judged conformance weir::producer absl::strings)
target_sources(cli_judged_conformance PRIVATE conformance/cli/commands.cpp)
add_dependencies(cli_judged_conformance weir_cli)
set_tests_properties(cli_judged_conformance PROPERTIES LABELS "conformance;slow;judged")
