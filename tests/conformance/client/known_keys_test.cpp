#include "client/src/config/known_keys.hpp"

#include <sstream>
#include <string>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace weir::test {
namespace {

TEST_CASE("Every key of Java's and of librdkafka's has been judged", "[real]") {
  std::istringstream lines(output_of(java("ConfigKeys")) + output_of({{"kcat", "-X", "list"}}));
  std::vector<std::string> unknown;
  int keys = 0;
  for (std::string line; std::getline(lines, line);) {
    // kcat prints a table with headings, whose callbacks and pointers no file can set.
    if (line.empty() || line[0] < 'a' || line.find("see dedicated API") != std::string::npos) continue;
    const std::string key = line.substr(0, line.find(' '));
    if (!client::is_known_key(key)) unknown.push_back(key);
    ++keys;
  }
  CHECK(keys > 400);
  CHECK(unknown == std::vector<std::string>());
}

}  // namespace
}  // namespace weir::test
