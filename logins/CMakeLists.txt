find_package(nlohmann_json 3.11 REQUIRED)

weir_add_module(logins PUBLIC weir::client
                PRIVATE absl::cleanup absl::strings absl::time OpenSSL::SSL PkgConfig::curl PkgConfig::gssapi
                        $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# The client refers to these only weakly, which does not make a linker take them from an archive.
target_link_options(weir_logins INTERFACE LINKER:-u,weir_aws_msk_login,-u,weir_kerberos_login,-u,weir_oidc_login)
