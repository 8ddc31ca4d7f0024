weir_add_module(client PUBLIC weir::protocol Threads::Threads PRIVATE OpenSSL::SSL absl::strings)
target_include_directories(weir_client SYSTEM PRIVATE ${ASIO_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR})
target_compile_definitions(weir_client PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
if(WEIR_SANITIZE STREQUAL "thread" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # ThreadSanitizer cannot model the fences around Asio's handlers. Our code relies on locks, not on those.
  set_source_files_properties(src/host/system/asio_transport.cpp PROPERTIES COMPILE_OPTIONS -Wno-tsan)
endif()
