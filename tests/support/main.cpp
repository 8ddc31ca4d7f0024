#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#endif

#include <cstdlib>
#include <exception>
#include <iostream>

#include "tests/support/temporary_directory.hpp"

int main(int argc, char** argv) try {
  // Also for the programs that tests start, so that no two runs share state or leave any.
  const weir::test::TemporaryDirectory scratch;
  setenv("TMPDIR", scratch.path().c_str(), 1);
  setenv("STATE_DIRECTORY", (scratch.path() / "state").c_str(), 1);
  return Catch::Session().run(argc, argv);
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
