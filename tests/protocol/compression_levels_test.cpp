#include <cstddef>
#include <random>
#include <string>
#include <string_view>

#include "protocol/src/compression/compressor.hpp"
#include "protocol/src/compression/decompressor.hpp"
#include "tests/support/catch.hpp"

namespace weir::protocol {
namespace {

TEST_CASE("A higher level compresses better, and every level can be read back") {
  std::mt19937 random(1);
  std::string orders;
  while (orders.size() < 50'000) orders += R"({"order":)" + std::to_string(random() % 500) + R"(,"side":"buy"})";
  const Compression codec = GENERATE(Compression::gzip, Compression::lz4, Compression::zstd);
  const auto size_at = [&](int level) {
    Compressor compressor(level);
    const std::string_view packed = compressor.compress(codec, orders);
    CHECK((Decompressor(BufferPool(0), 1 << 20).decompress(codec, packed).value()->view() == orders));
    return packed.size();
  };
  CHECK(size_at(12) < size_at(0));
  for (const int level : {-131'072, 1, 4, 7, 22}) size_at(level);
}

}  // namespace
}  // namespace weir::protocol
