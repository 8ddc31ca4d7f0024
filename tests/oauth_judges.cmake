if(NOT TARGET weir_logins)
  return()
endif()

# Debian describes it only to pkg-config, and its own build only to CMake.
pkg_check_modules(test_httplib QUIET IMPORTED_TARGET cpp-httplib)
if(test_httplib_FOUND)
  target_link_libraries(logins_tests PRIVATE PkgConfig::test_httplib absl::strings)
else()
  find_package(httplib REQUIRED)
  target_link_libraries(logins_tests PRIVATE httplib::httplib absl::strings)
endif()

weir_add_test_program(aws_signer_tests aws_signer unit weir::logins absl::strings)
set_tests_properties(aws_signer_tests PROPERTIES LABELS "unit;slow;judged")

weir_add_test_program(oauth_conformance conformance/oauth conformance weir::consumer weir::producer weir::logins)
set_tests_properties(oauth_conformance PROPERTIES LABELS "conformance;slow;judged")
