# Settings for everything that this project compiles. All are private, so none reaches a user's targets.
function(weir_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  # Private headers are included by their path from the root, as "client/src/call.hpp".
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                                           $<$<BOOL:${WEIR_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 reports these inside std::string and std::optional, for correct code.
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
  endif()
  if(NOT fmt_VERSION OR fmt_VERSION VERSION_GREATER_EQUAL 12)
    # The sources keep to fmt 9's API, which has fmt::format in <fmt/core.h> and lacks format_string::get().
    target_compile_definitions(${target} PRIVATE FMT_DEPRECATED_HEAVY_CORE FMT_DEPRECATED=)
  endif()
  if(WEIR_SANITIZE)
    set(sanitizers $<IF:$<STREQUAL:${WEIR_SANITIZE},address>,address$<COMMA>undefined,${WEIR_SANITIZE}>)
    target_compile_options(${target} PRIVATE -fsanitize=${sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${sanitizers})
  endif()
endfunction()

# Compiles neighbouring sources as one translation unit, which parses and instantiates what they share only once.
# So names in anonymous namespaces have to be unique within a folder.
function(weir_merge_sources target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  set(files_per_unit 8)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} folder)
    list(LENGTH seen_${folder} seen)
    list(APPEND seen_${folder} ${source})
    math(EXPR unit "${seen} / ${files_per_unit}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${unit})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# Keeps what a library has compiled from its dependencies' headers apart from a program's own copy of them.
function(weir_make_dependencies_private target)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/private_symbols.sh)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
  # The script reads the symbols of machine code. The rest of a program can still be optimised when it is linked.
  target_compile_options(${target} PRIVATE -fno-lto)
  if(BUILD_SHARED_LIBS)
    set(hidden ${CMAKE_CURRENT_BINARY_DIR}/${target}-$<CONFIG>.map)
    add_custom_command(TARGET ${target} PRE_LINK VERBATIM COMMAND_EXPAND_LISTS
                       COMMAND bash ${script} hide ${CMAKE_NM} ${hidden} $<TARGET_OBJECTS:${target}>)
    target_link_options(${target} PRIVATE LINKER:--version-script=${hidden})
  else()
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM
                       COMMAND bash ${script} rename ${CMAKE_NM} ${CMAKE_OBJCOPY} $<TARGET_FILE:${target}>)
  endif()
endfunction()

# Makes the library weir::<name> from the calling folder: include/ is public and src/ is not.
function(weir_add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp include/*.hpp)
  add_library(weir_${name} ${sources})
  set_target_properties(weir_${name} PROPERTIES LINKER_LANGUAGE CXX EXPORT_NAME ${name} VERSION ${PROJECT_VERSION}
                                                SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  add_library(weir::${name} ALIAS weir_${name})
  weir_configure_target(weir_${name})
  weir_merge_sources(weir_${name})
  weir_make_dependencies_private(weir_${name})
  if(BUILD_SHARED_LIBS)
    # Nothing is marked for export, so a surrounding project's default of hidden symbols must not apply.
    set_target_properties(weir_${name} PROPERTIES CXX_VISIBILITY_PRESET default)
  endif()
  if(BUILD_SHARED_LIBS OR CMAKE_POSITION_INDEPENDENT_CODE)
    # Otherwise GCC inlines no function that another library could replace.
    target_compile_options(weir_${name} PRIVATE -fno-semantic-interposition)
  endif()
  target_include_directories(weir_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_link_libraries(weir_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE} fmt::fmt absl::flat_hash_map)
endfunction()
