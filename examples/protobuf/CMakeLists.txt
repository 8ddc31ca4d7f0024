find_package(Protobuf QUIET)
if(NOT Protobuf_FOUND OR NOT Protobuf_PROTOC_EXECUTABLE)
  message(STATUS "Protobuf is not installed, so its example is left out")
  return()
endif()

# Generated now and not during the build, because tools/lint needs the header and builds nothing.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(schema ${CMAKE_CURRENT_SOURCE_DIR}/positions.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
if(${schema} IS_NEWER_THAN ${generated}/positions.pb.cc OR ${Protobuf_PROTOC_EXECUTABLE} IS_NEWER_THAN
                                                           ${generated}/positions.pb.cc)
  file(MAKE_DIRECTORY ${generated})
  execute_process(COMMAND ${Protobuf_PROTOC_EXECUTABLE} -I${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated} ${schema}
                  COMMAND_ERROR_IS_FATAL ANY)
endif()

add_library(positions_messages STATIC ${generated}/positions.pb.cc)
target_include_directories(positions_messages SYSTEM PUBLIC ${generated})
target_link_libraries(positions_messages PUBLIC protobuf::libprotobuf-lite)

add_executable(protobuf_positions main.cpp)
weir_configure_target(protobuf_positions)
target_link_libraries(protobuf_positions PRIVATE weir::streams weir_program positions_messages)
