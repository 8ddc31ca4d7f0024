add_executable(word_count word_count.cpp)
weir_configure_target(word_count)
target_link_libraries(word_count PRIVATE weir::streams weir_program)

add_subdirectory(protobuf)
