# One small module, made as Weir's are. It tries other kinds of build in seconds, where all of Weir would take minutes.
cmake_minimum_required(VERSION 3.25)
project(sample VERSION 1.0 LANGUAGES CXX)

set(WEIR_SERDES ON)
include(../../../cmake/dependencies.cmake)
include(../../../cmake/targets.cmake)

weir_add_module(sample PRIVATE PkgConfig::re2 simdjson::simdjson Threads::Threads)
target_include_directories(weir_sample SYSTEM PRIVATE ${ASIO_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR})

file(CONFIGURE OUTPUT main.cpp CONTENT [[
namespace weir { bool use_dependencies(); }
int main() { return weir::use_dependencies() ? 0 : 1; }
]])
add_executable(sample ${PROJECT_BINARY_DIR}/main.cpp)
target_link_libraries(sample PRIVATE weir::sample)
