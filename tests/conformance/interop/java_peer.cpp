#include "tests/conformance/interop/java_peer.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <sstream>

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/support/catch.hpp"
#include "tests/support/hex.hpp"
#include "tests/support/process.hpp"

namespace weir::test {

std::vector<std::string> ask_java(const std::string& command) {
  static const Process peer([] {
    Command interactive = java("RecordPeer");
    interactive.interactive = true;
    return interactive;
  }());
  static int count = 0;

  peer.write(command + "\n");
  const std::string done = fmt::format("\ndone {}\n", ++count);
  peer.wait_for_output(done);
  std::string out = peer.out();
  out.resize(out.rfind(done));
  std::istringstream answer(out.substr(out.rfind('\n') + 1));
  return {std::istream_iterator<std::string>(answer), {}};
}

std::string codec_name(Compression compression) {
  return std::array{"none", "gzip", "snappy", "lz4", "zstd"}.at(static_cast<std::size_t>(compression));
}

std::string to_text(const NullableBytes& bytes) {
  return bytes ? "x" + absl::BytesToHexString(std::string(*bytes)) : "-";
}

std::string bytes_from_text(std::string_view text) { return test::from_hex(std::string(text.substr(1))); }

std::vector<std::string> to_texts(const std::vector<Record>& records) {
  std::vector<std::string> texts;
  for (const Record& record : records) {
    texts.push_back(fmt::format("{},{},{},{},{}", record.partition, record.offset, record.timestamp,
                                to_text(record.key), to_text(record.value)));
    for (const Header& header : record.headers) texts.back() += "," + to_text(header.key) + "," + to_text(header.value);
  }
  return texts;
}

std::string to_arguments(const std::vector<Record>& records) {
  return fmt::format("{}", fmt::join(to_texts(records), " "));
}

void check_same(const std::vector<std::string>& actual, const std::vector<std::string>& expected) {
  CHECK(actual.size() == expected.size());
  const auto [left, right] = std::ranges::mismatch(actual, expected);
  if (left != actual.end() && right != expected.end()) CHECK(*left == *right);
}

}  // namespace weir::test
