// The least that any consumer must do: receive, check, decompress and walk the bytes, in one buffer.

#include "tools/benchmarks/floor.hpp"

#include <memory>
#include <vector>

#include <lz4frame.h>
#include <zstd.h>

namespace weir::bench::floors {
namespace {

/// Small enough for a response to stay in the processor's caches.
constexpr std::int32_t partition_fetch_bytes = 256 << 10;
constexpr std::size_t buffer_size = 4 << 20;

/// Version 11, the last without tagged fields.
std::string fetch_request(const std::string& topic, const std::vector<std::int64_t>& offsets) {
  std::string body;
  const auto add = [&](std::initializer_list<std::pair<std::int64_t, int>> fields) { append(body, fields); };
  add({{1, 2}, {11, 2}, {0, 4}, {-1, 2}});                         // key, version, correlation id, client id
  add({{-1, 4}, {500, 4}, {1, 4}, {buffer_size / 2, 4}, {0, 1}});  // replica, wait, min, max, isolation
  add({{0, 4}, {-1, 4}, {1, 4}, {std::ssize(topic), 2}});          // no session, one topic
  body += topic;
  add({{std::ssize(offsets), 4}});
  for (std::int64_t partition = 0; partition < std::ssize(offsets); ++partition) {
    add({{partition, 4}, {-1, 4}, {offsets[partition], 8}, {-1, 8}, {partition_fetch_bytes, 4}});
  }
  add({{0, 4}, {0, 2}});  // nothing forgotten, no rack
  std::string frame;
  append(frame, std::ssize(body), 4);
  return frame + body;
}

class Floor {
 public:
  explicit Floor(const Job& job) : topic_(job.topic), offsets_(job.partitions), socket_(job) {
    require(LZ4F_createDecompressionContext(&lz4_, LZ4F_VERSION) == 0, "no lz4 context");
  }
  Floor(const Floor&) = delete;
  Floor& operator=(const Floor&) = delete;
  ~Floor() {
    LZ4F_freeDecompressionContext(lz4_);
    ZSTD_freeDCtx(zstd_);
  }

  void fetch(Tally& tally) {
    const std::string request = fetch_request(topic_, offsets_);
    require(::send(socket_.descriptor, request.data(), request.size(), MSG_NOSIGNAL) == std::ssize(request),
            "cannot send");
    Bytes response = socket_.receive(received_.get(), buffer_size);
    response.take(8);
    require(response.number(2) == 0, "the fetch failed");
    response.take(8 + 2 + std::ssize(topic_));
    for (auto partitions = response.number(4); partitions > 0; --partitions) {
      std::int64_t& offset = offsets_.at(response.number(4));
      require(response.number(2) == 0, "a partition failed");
      response.take(24 + 4 + 4);
      Bytes batches = response.take(response.number(4));
      while (batches.size() >= 12) {
        const std::int64_t base_offset = batches.number(8);
        const std::int64_t length = batches.number(4);
        if (static_cast<std::size_t>(length) > batches.size()) break;
        offset = base_offset + walk(batches.take(length), tally);
      }
    }
  }

 private:
  /// Returns how many records the batch has.
  std::int64_t walk(Bytes batch, Tally& tally) {
    batch.take(5);
    const auto crc = static_cast<std::uint32_t>(batch.number(4));
    require(crc_of(batch.view()) == crc, "a batch is corrupt");
    const std::int64_t codec = batch.number(2) & 7;
    batch.take(34);
    const std::int64_t count = batch.number(4);
    for (Bytes records = codec == 0 ? batch : decompress(batch, codec); records.size() > 0;) {
      Bytes record = records.take(records.varint());
      record.take(1);
      record.varint();
      record.varint();
      const Bytes key = record.take(record.varint());
      tally.add(key.view(), record.take(record.varint()).view());
    }
    return count;
  }

  Bytes decompress(Bytes input, std::int64_t codec) {
    std::size_t size = buffer_size;
    if (codec == 3) {
      std::size_t read = input.size();
      require(LZ4F_decompress(lz4_, plain_.get(), &size, input.at, &read, nullptr) == 0, "bad lz4");
    } else {
      size = ZSTD_decompressDCtx(zstd_, plain_.get(), size, input.at, input.size());
      require(ZSTD_isError(size) == 0, "bad zstd");
    }
    return {plain_.get(), plain_.get() + size};
  }

  std::string topic_;
  std::vector<std::int64_t> offsets_;
  Socket socket_;
  std::unique_ptr<char[]> received_ = std::make_unique_for_overwrite<char[]>(buffer_size);
  std::unique_ptr<char[]> plain_ = std::make_unique_for_overwrite<char[]>(buffer_size);
  LZ4F_dctx* lz4_ = nullptr;
  ZSTD_DCtx* zstd_ = ZSTD_createDCtx();
};

void consume(const Job& job) {
  const Stopwatch stopwatch;
  Floor floor(job);
  Tally tally;
  while (tally.records < job.records) floor.fetch(tally);
  stopwatch.stop(tally);
}

}  // namespace
}  // namespace weir::bench::floors

int main(int argc, char** argv) {
  using namespace weir::bench;
  return run_program(argc, argv, WEIR_VERSION, {{"consume", floors::consume}, {"produce", floors::produce}});
}
