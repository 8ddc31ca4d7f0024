# A user's project. It takes Weir from a git URL if it is given one, and otherwise from an installed package.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

# These stand for libraries that the project builds from source. The test reads the link command and does not run it.
foreach(library IN LISTS OWN_LIBRARIES)
  add_library(own_${library} STATIC count_words.cpp)
  add_library(${library}::${library} ALIAS own_${library})
endforeach()

if(WEIR_URL)
  include(FetchContent)
  FetchContent_Declare(weir GIT_REPOSITORY ${WEIR_URL} GIT_TAG ${WEIR_COMMIT} ${WEIR_FETCH_OPTIONS})
  FetchContent_MakeAvailable(weir)
else()
  # These stand for other releases, which lack Weir's symbols.
  add_library(fmt::fmt INTERFACE IMPORTED)
  add_library(absl::flat_hash_map INTERFACE IMPORTED)
  find_package(weir 0.1 REQUIRED COMPONENTS consumer streams)
endif()

if(TARGET weir::streams)
  add_executable(count_words count_words.cpp)
  target_link_libraries(count_words PRIVATE weir::streams)
endif()

if(TARGET weir::cli)
  add_executable(with_registry with_registry.cpp)
  target_link_libraries(with_registry PRIVATE weir::producer weir::schema_registry)
  weir_generate_avro(with_registry HEADER greeting.hpp SCHEMAS greeting.avsc)
endif()
