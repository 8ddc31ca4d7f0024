# Only tools/chaos needs it, and builds it by name.
add_executable(chaos_worker EXCLUDE_FROM_ALL worker/clients.cpp worker/feeder.cpp worker/operators.cpp
               worker/tally.cpp)
weir_configure_target(chaos_worker)
target_link_libraries(chaos_worker PRIVATE weir::streams weir_program fmt::fmt)
