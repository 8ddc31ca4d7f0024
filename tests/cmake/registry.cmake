# What the registry's tests need beyond Weir, and the program that real Apicurio and Confluent's Python serdes judge.
find_package(Protobuf REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
if(NOT TARGET httplib::httplib)
  pkg_check_modules(cpp_httplib REQUIRED IMPORTED_TARGET cpp-httplib)
  add_library(httplib::httplib ALIAS PkgConfig::cpp_httplib)
endif()

# Generated now and not during the build, because tools/lint needs the headers and builds nothing.
set(protos ${CMAKE_CURRENT_SOURCE_DIR}/schema_registry_support/protos)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated_protos)
file(MAKE_DIRECTORY ${generated})
set(generated_sources)
foreach(name shop/money shop/order)
  set(source ${generated}/${name}.pb.cc)
  list(APPEND generated_sources ${source})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${protos}/${name}.proto)
  if(${protos}/${name}.proto IS_NEWER_THAN ${source} OR ${Protobuf_PROTOC_EXECUTABLE} IS_NEWER_THAN ${source})
    execute_process(COMMAND ${Protobuf_PROTOC_EXECUTABLE} -I${protos} --cpp_out=${generated} --python_out=${generated}
                            ${protos}/${name}.proto COMMAND_ERROR_IS_FATAL ANY)
  endif()
endforeach()
add_library(registry_test_messages STATIC ${generated_sources})
target_compile_features(registry_test_messages PRIVATE cxx_std_20)
set_target_properties(registry_test_messages PROPERTIES CXX_EXTENSIONS OFF)
target_compile_options(registry_test_messages PRIVATE -O0)
target_include_directories(registry_test_messages SYSTEM PUBLIC ${generated})
target_link_libraries(registry_test_messages PUBLIC protobuf::libprotobuf)

add_library(registry_test_support STATIC schema_registry_support/registry_server.cpp)
weir_configure_test_target(registry_test_support)
target_link_libraries(registry_test_support PUBLIC test_support weir::schema_registry registry_test_messages
                                                   nlohmann_json::nlohmann_json
                                            PRIVATE httplib::httplib OpenSSL::SSL)
target_link_libraries(schema_registry_tests PRIVATE registry_test_support)

weir_add_test_program(registry_conformance conformance/registry judged registry_test_support)
set_tests_properties(registry_conformance PROPERTIES LABELS "slow;judged")
