# The topology is a library, so that its tests can link it too.
add_library(avro_join_topology STATIC topology.cpp)
weir_configure_target(avro_join_topology)
target_link_libraries(avro_join_topology PUBLIC weir::streams weir::schema_registry)
weir_generate_avro(avro_join_topology HEADER shop.hpp
                   SCHEMAS schemas/customer.avsc schemas/invoice.avsc schemas/order.avsc)

add_executable(avro_join main.cpp)
weir_configure_target(avro_join)
target_link_libraries(avro_join PRIVATE avro_join_topology weir_program)
