# weir_generate_avro(<target> HEADER <name> SCHEMAS <file>... [NAMESPACE <namespace>])
#
# Runs `weir schema generate` whenever a schema changes, and links <target> to weir::avro. The target, and those that
# link it, can then #include "<name>". Call it in the folder that made the target.
function(weir_generate_avro target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;NAMESPACE" "SCHEMAS")
  if(NOT arg_HEADER OR NOT arg_SCHEMAS OR arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "Usage: weir_generate_avro(<target> HEADER <name> SCHEMAS <file>... [NAMESPACE <namespace>])")
  endif()
  if(NOT TARGET weir::cli)
    message(FATAL_ERROR "weir_generate_avro needs the weir command: set WEIR_COMMAND to ON before Weir is added")
  endif()

  set(schemas "")
  foreach(schema IN LISTS arg_SCHEMAS)
    get_filename_component(schema "${schema}" ABSOLUTE)
    list(APPEND schemas "${schema}")
  endforeach()
  set(options "")
  if(DEFINED arg_NAMESPACE)
    set(options --namespace "${arg_NAMESPACE}")
  endif()
  set(root "${CMAKE_CURRENT_BINARY_DIR}/${target}_avro")
  set(header "${root}/${arg_HEADER}")
  get_filename_component(folder "${header}" DIRECTORY)

  add_custom_command(OUTPUT "${header}" VERBATIM DEPENDS weir::cli ${schemas} COMMENT "Generating ${arg_HEADER}"
                     COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
                     COMMAND weir::cli schema generate ${schemas} -o "${header}" ${options})
  target_sources(${target} PRIVATE "${header}")
  get_target_property(type ${target} TYPE)
  set(scope PUBLIC)
  if(type STREQUAL "INTERFACE_LIBRARY")
    set(scope INTERFACE)
  endif()
  target_include_directories(${target} ${scope} "$<BUILD_INTERFACE:${root}>")
  # Not target_link_libraries, whose keyword form cannot be mixed with the plain one that the project may use.
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES weir::avro)
  if(scope STREQUAL "PUBLIC")
    set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES weir::avro)
  endif()
endfunction()
