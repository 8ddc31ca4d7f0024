// The least that any consumer must do: receive, check, decompress and walk the bytes. It has one blocking socket, one
// buffer and no error handling beyond giving up.

#include <memory>
#include <utility>
#include <vector>

#include <arpa/inet.h>
#include <isa-l/crc.h>
#include <lz4frame.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zstd.h>

#include "tools/benchmarks/measurement.hpp"

namespace weir::bench {
namespace {

/// Small enough for a response to stay in the processor's caches.
constexpr std::int32_t partition_fetch_bytes = 256 << 10;
constexpr std::size_t buffer_size = 4 << 20;

void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

struct Bytes {
  const char* at;
  const char* end;

  std::size_t size() const { return end - at; }

  Bytes take(std::int64_t count) {
    require(static_cast<std::size_t>(count) <= size(), "a length passes the end");
    at += count;
    return {at - count, at};
  }

  std::string_view view() const { return {at, size()}; }

  std::int64_t number(int width) {
    std::uint64_t value = 0;
    for (const char byte : take(width).view()) value = value << 8 | static_cast<unsigned char>(byte);
    return static_cast<std::int64_t>(value << (64 - 8 * width)) >> (64 - 8 * width);
  }

  std::int64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      require(at != end && shift < 64, "a varint passes the end");
      const auto byte = static_cast<unsigned char>(*at++);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return static_cast<std::int64_t>(value >> 1) ^ -static_cast<std::int64_t>(value & 1);
    }
  }
};

void append(std::string& out, std::int64_t number, int width) {
  for (int byte = width - 1; byte >= 0; --byte) out.push_back(static_cast<char>(number >> (8 * byte)));
}

/// Version 11, the last without tagged fields.
std::string fetch_request(const std::string& topic, const std::vector<std::int64_t>& offsets) {
  using Fields = std::initializer_list<std::pair<std::int64_t, int>>;
  std::string body;
  const auto add = [&](Fields fields) {
    for (const auto& [number, width] : fields) append(body, number, width);
  };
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
  explicit Floor(const Job& job) : topic_(job.topic), offsets_(job.partitions) {
    const std::size_t colon = job.bootstrap.rfind(':');
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(static_cast<std::uint16_t>(std::stoi(job.bootstrap.substr(colon + 1))));
    require(inet_pton(AF_INET, job.bootstrap.substr(0, colon).c_str(), &address.sin_addr) == 1, "not an IPv4 address");
    require(::connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0, "cannot connect");
    require(LZ4F_createDecompressionContext(&lz4_, LZ4F_VERSION) == 0, "no lz4 context");
  }
  Floor(const Floor&) = delete;
  Floor& operator=(const Floor&) = delete;
  ~Floor() {
    ::close(socket_);
    LZ4F_freeDecompressionContext(lz4_);
    ZSTD_freeDCtx(zstd_);
  }

  void fetch(Tally& tally) {
    const std::string request = fetch_request(topic_, offsets_);
    require(::send(socket_, request.data(), request.size(), MSG_NOSIGNAL) == std::ssize(request), "cannot send");
    Bytes response = receive(receive(4).number(4));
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
  Bytes receive(std::int64_t size) {
    require(std::cmp_less_equal(size, buffer_size) && ::recv(socket_, received_.get(), size, MSG_WAITALL) == size,
            "cannot receive");
    return {received_.get(), received_.get() + size};
  }

  /// Returns how many records the batch has.
  std::int64_t walk(Bytes batch, Tally& tally) {
    batch.take(5);
    const auto crc = static_cast<std::uint32_t>(batch.number(4));
    auto* checked = reinterpret_cast<unsigned char*>(const_cast<char*>(batch.at));
    require(~crc32_iscsi(checked, static_cast<int>(batch.size()), ~0U) == crc, "a batch is corrupt");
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
  int socket_ = ::socket(AF_INET, SOCK_STREAM, 0);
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
}  // namespace weir::bench

int main(int argc, char** argv) {
  return weir::bench::run_program(argc, argv, WEIR_VERSION, {{"consume", weir::bench::consume}});
}
