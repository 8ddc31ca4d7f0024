if(NOT WEIR_PROGRAMS)
  return()
endif()

weir_add_test_program(avro_generated_tests avro_generated unit)
file(GLOB avro_schemas CONFIGURE_DEPENDS avro_generated/schemas/*.avsc)
weir_generate_avro(avro_generated_tests HEADER generated/awkward.hpp SCHEMAS ${avro_schemas})

# The structs for the first seeds are generated and compiled. The other seeds go only through generic values.
set(avro_random ${CMAKE_CURRENT_BINARY_DIR}/avro_random.avsc)
set(avro_schema_maker ${CMAKE_CURRENT_SOURCE_DIR}/avro_judged/random_schemas.py)
add_custom_command(OUTPUT ${avro_random} DEPENDS ${avro_schema_maker} VERBATIM
                   COMMAND ${Python3_EXECUTABLE} -B ${avro_schema_maker} 12 ${avro_random})
weir_add_test_program(avro_judged_tests avro_judged unit weir::avro)
weir_generate_avro(avro_judged_tests HEADER random_structs.hpp SCHEMAS ${avro_random} NAMESPACE random_structs)
set_tests_properties(avro_judged_tests PROPERTIES LABELS "unit;slow;judged")
