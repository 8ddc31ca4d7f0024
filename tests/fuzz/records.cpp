#include <array>
#include <random>

#include "protocol/src/compression/checksum.hpp"
#include "protocol/src/records/layout.hpp"
#include "protocol/src/wire/writer.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/batches.hpp"

namespace weir::fuzz {
namespace {

using namespace protocol;

/// Low, so that inputs reach it.
constexpr std::size_t max_unpacked = 1 << 18;

bool walk(BatchCursor& cursor) {
  std::int64_t previous = -1;
  std::int32_t total = 0;
  while (!cursor.done()) {
    std::array<RecordView, 4> views;
    const auto count = cursor.read({}, views);
    if (!count) return false;
    for (const RecordView& view : std::span(views).first(*count)) {
      // Copying touches every byte of the views.
      invariant(view.to_owned().headers.size() == view.headers.size(), "a record has the headers that it states");
      invariant(view.offset > previous && view.offset <= cursor.header().last_offset(),
                "offsets rise within the batch");
      previous = view.offset;
      ++total;
    }
  }
  invariant(cursor.header().is_control() || total == cursor.header().record_count, "a batch has the records it states");
  return true;
}

/// The input is whether to check CRCs, which few mutations survive, and what a Fetch returns for a partition.
void read_records(std::string_view input) {
  BatchReader reader(BufferPool(0), {.check_crcs = take_choice(input, 2) == 1, .max_decompressed_bytes = max_unpacked});
  while (true) {
    const auto header = read_batch_header(input);
    if (!header || !*header) return;
    auto cursor = reader.open(**header, input);
    if (!cursor) return invariant(cursor.error().code() == ErrorCode::corrupt_batch, "a bad batch is corrupt");
    if (!walk(*cursor)) return;
    input.remove_prefix((*header)->size);
  }
}

std::string legacy_message(std::int8_t magic, std::int64_t offset, std::string_view value, Compression codec) {
  Buffer bytes;
  bytes.append(std::string(legacy::key_position(magic), '\0'));
  Writer(bytes).write_bytes("key");
  Writer(bytes).write_bytes(value);
  any_magic::Offset::store(bytes.data(), offset);
  any_magic::Length::store(bytes.data(), static_cast<std::int32_t>(bytes.size() - any_magic::Length::end));
  any_magic::Magic::store(bytes.data(), magic);
  legacy::Attributes::store(bytes.data(), static_cast<std::uint8_t>(codec));
  legacy::Crc::store(bytes.data(), crc32(bytes.view().substr(legacy::Crc::end)));
  return std::string(bytes.view());
}

Inputs record_seeds() {
  using enum Compression;
  std::mt19937_64 random(1);
  Inputs fetched{test::control_batch(0, 7, ControlType::abort) + test::empty_batch(1, 5)};
  for (const Compression codec : test::all_codecs) {
    for (const std::size_t count : {1, 3, 8}) {
      fetched.push_back(test::batch_of_records(test::random_records(random, count), {.compression = codec}));
    }
  }
  for (const std::int8_t magic : std::array<std::int8_t, 2>{0, 1}) {
    const std::string plain = legacy_message(magic, 0, "first", none) + legacy_message(magic, 1, "second", none);
    fetched.push_back(plain);
    for (const Compression codec : {gzip, snappy, lz4}) {
      fetched.push_back(legacy_message(magic, 1, Compressor().compress(codec, plain), codec));
    }
  }
  Inputs seeds;
  for (const std::string& bytes : fetched) seeds.insert(seeds.end(), {choice(0) + bytes, choice(1) + bytes});
  return seeds;
}

constexpr std::array codecs{Compression::gzip, Compression::snappy, Compression::lz4, Compression::zstd};

/// The input is a codec, and a batch's compressed part.
void decompress(std::string_view input) {
  static Compressor compressor;
  const Compression codec = codecs[take_choice(input, codecs.size())];
  Decompressor decompressor(BufferPool(0), max_unpacked);
  const auto unpacked = decompressor.decompress(codec, input);
  invariant(!unpacked || (*unpacked)->size() <= max_unpacked, "the limit holds");
  invariant(decompressor.decompress(codec, compressor.compress(codec, input)).value()->view() == input,
            "any bytes survive a round trip, whatever the context has read before");
}

Inputs codec_seeds() {
  std::mt19937_64 random(2);
  const std::string records = test::batch_of_records(test::random_records(random, 10));
  Inputs seeds;
  for (std::size_t index = 0; index < codecs.size(); ++index) {
    for (const std::string& plain : {std::string("a"), records, std::string(max_unpacked, 'x')}) {
      const std::string packed(Compressor().compress(codecs[index], plain));
      seeds.insert(seeds.end(), {choice(index) + packed, choice(index) + packed + packed});
    }
  }
  return seeds;
}

}  // namespace

constinit const Target records_target{"records", read_records, record_seeds};
constinit const Target codecs_target{"codecs", decompress, codec_seeds};

}  // namespace weir::fuzz
