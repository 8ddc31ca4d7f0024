target_link_libraries(logins_tests PRIVATE httplib::httplib absl::strings)

weir_add_test_program(aws_signer_tests aws_signer unit weir::logins absl::strings)
set_tests_properties(aws_signer_tests PROPERTIES LABELS "unit;slow;judged")

weir_add_test_program(oauth_conformance conformance/oauth conformance weir::consumer weir::producer weir::logins)
set_tests_properties(oauth_conformance PROPERTIES LABELS "conformance;slow;judged")

# These tests make their own certificates, keytabs and tickets.
target_link_libraries(client_tests PRIVATE OpenSSL::SSL)
target_link_libraries(logins_tests PRIVATE PkgConfig::gssapi)

weir_add_test_program(kerberos_conformance conformance/kerberos conformance weir::consumer weir::producer weir::logins
                      PkgConfig::gssapi)
set_tests_properties(kerberos_conformance PROPERTIES LABELS "conformance;slow;judged")
