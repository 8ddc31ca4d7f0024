# These tests make their own certificates, keytabs and tickets.
target_link_libraries(client_tests PRIVATE OpenSSL::SSL)
target_link_libraries(logins_tests PRIVATE PkgConfig::gssapi)

weir_add_test_program(kerberos_conformance conformance/kerberos conformance weir::consumer weir::producer weir::logins
                      PkgConfig::gssapi)
set_tests_properties(kerberos_conformance PROPERTIES LABELS "conformance;slow;judged")
