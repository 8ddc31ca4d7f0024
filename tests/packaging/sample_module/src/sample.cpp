#include <cstdint>
#include <memory>
#include <string>

#include <absl/container/flat_hash_map.h>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <fmt/core.h>
#include <re2/re2.h>
#include <simdjson.h>
#include <utf8.h>

namespace weir {

/// Says whether each dependency works, with its exceptions, thread-local variables and virtual functions.
bool use_dependencies() {
  const absl::flat_hash_map<int, std::int64_t> numbers{{1, 7}};
  const simdjson::padded_string text(fmt::format("[{}]", numbers.at(1)));
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document = parser.iterate(text);
  if (document.at(0).get_int64().value() != 7) return false;
  if (!RE2::FullMatch("weir", *std::make_shared<RE2>("w.*"))) return false;

  asio::io_context io;
  asio::post(io, [&io] {
    const std::string broken = "\xff";
    if (io.get_executor().running_in_this_thread()) utf8::distance(broken.begin(), broken.end());
  });
  try {
    io.run();
  } catch (const utf8::exception&) {
    return true;
  }
  return false;
}

}  // namespace weir
