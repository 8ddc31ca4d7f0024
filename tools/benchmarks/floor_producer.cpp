// The least that any producer must do: choose the partition, copy the record into a batch, checksum and send that, and
// hear that it has arrived. It neither compresses nor numbers its batches, and keeps none for a retry.

#include <array>
#include <chrono>
#include <cstring>
#include <memory>
#include <vector>

#include <netinet/tcp.h>
#include <sys/uio.h>

#include "tools/benchmarks/floor.hpp"
#include "tools/benchmarks/murmur2.hpp"
#include "tools/benchmarks/payload.hpp"

namespace weir::bench::floors {
namespace {

/// Small enough for a request to stay in the processor's caches.
constexpr std::size_t request_bytes = 512 << 10;
constexpr int most_in_flight = 5;
/// What a record takes at most besides its key and value.
constexpr std::size_t record_overhead = 16;
/// A partition's number and size, and its batch's header.
constexpr std::size_t head_size = 8 + 61;
/// Where in that the CRC is. It covers all that follows.
constexpr std::size_t crc_offset = 8 + 17;

char* put_varint(char* out, std::size_t number) {
  for (number *= 2; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
  *out++ = static_cast<char>(number);
  return out;
}

std::size_t varint_size(std::size_t number) { return number < 64 ? 1 : number < 8'192 ? 2 : 3; }

class Batch {
 public:
  bool empty() const { return count_ == 0; }

  void add(std::string_view key, std::string_view value) {
    char* out = put_varint(end_, 4 + varint_size(count_) + key_size + varint_size(value.size()) + value.size());
    *out++ = 0;  // attributes
    *out++ = 0;  // time since the batch's
    out = put_varint(put_varint(out, count_++), key_size);
    std::memcpy(out, key.data(), key_size);
    out = put_varint(out + key_size, value.size());
    std::memcpy(out, value.data(), value.size());
    out[value.size()] = 0;  // headers
    end_ = out + value.size() + 1;
  }

  /// Returns the partition's part of a request, which is valid until the next `add`.
  iovec seal(std::int64_t partition, std::int64_t time) {
    char* const start = bytes_.get();
    const std::int64_t size = std::exchange(end_, start + head_size) - start;
    const auto count = static_cast<std::int64_t>(std::exchange(count_, 0));
    std::string head;
    append(head, {{partition, 4}, {size - 8, 4}});
    append(head, {{0, 8}, {size - 20, 4}, {-1, 4}, {2, 1}, {0, 4}});  // offset, length, leader epoch, magic, CRC
    append(head, {{0, 2}, {count - 1, 4}, {time, 8}, {time, 8}});     // attributes, last offset, first and last time
    append(head, {{-1, 8}, {-1, 2}, {-1, 4}, {count, 4}});            // no producer id, epoch or sequence
    head.copy(start, head_size);
    head.clear();
    append(head, crc_of({start + crc_offset + 4, start + size}), 4);
    head.copy(start + crc_offset, 4);
    return {start, static_cast<std::size_t>(size)};
  }

 private:
  std::unique_ptr<char[]> bytes_ = std::make_unique_for_overwrite<char[]>(head_size + request_bytes);
  char* end_ = bytes_.get() + head_size;
  std::size_t count_ = 0;
};

/// Version 7, the last whose response has no errors of single records.
void send_request(const Socket& socket, const std::string& topic, std::vector<Batch>& batches) {
  const std::int64_t now = std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  std::vector<iovec> parts(1);
  std::int64_t size = 0;
  for (std::int64_t partition = 0; partition < std::ssize(batches); ++partition) {
    if (batches[partition].empty()) continue;
    size += static_cast<std::int64_t>(parts.emplace_back(batches[partition].seal(partition, now)).iov_len);
  }
  std::string head;
  append(head, {{0, 2}, {7, 2}, {0, 4}, {-1, 2}});  // key, version, correlation id, client id
  append(head, {{-1, 2}, {-1, 2}, {30'000, 4}});    // no transaction, all replicas, timeout
  append(head, {{1, 4}, {std::ssize(topic), 2}});
  append(head += topic, std::ssize(parts) - 1, 4);
  std::string frame;
  append(frame, std::ssize(head) + size, 4);
  frame += head;
  parts[0] = {frame.data(), frame.size()};
  require(::writev(socket.descriptor, parts.data(), static_cast<int>(parts.size())) == std::ssize(frame) + size,
          "cannot send");
}

void await_response(const Socket& socket, const std::string& topic) {
  std::array<char, 32 << 10> buffer;
  Bytes response = socket.receive(buffer.data(), buffer.size());
  response.take(4 + 4 + 2 + std::ssize(topic));
  for (auto partitions = response.number(4); partitions > 0; --partitions) {
    response.take(4);
    require(response.number(2) == 0, "a partition failed");
    response.take(24);
  }
}

}  // namespace

void produce(const Job& job) {
  PayloadFile payloads(job);
  const std::string topic = job.output();
  const std::size_t per_request = request_bytes / (key_size + job.value_size + record_overhead);
  const Stopwatch stopwatch;
  const Socket socket(job);
  const int enabled = 1;
  require(::setsockopt(socket.descriptor, IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled) == 0, "no TCP_NODELAY");
  std::vector<Batch> batches(job.partitions);
  Tally tally;
  int in_flight = 0;
  while (tally.records < job.records) {
    for (const auto end = std::min(tally.records + per_request, job.records); tally.records < end;) {
      const auto [key, value] = payloads.next();
      batches[partition_of(key, job.partitions)].add(key, value);
      tally.add(key, value);
    }
    for (; in_flight >= most_in_flight; --in_flight) await_response(socket, topic);
    send_request(socket, topic, batches);
    ++in_flight;
  }
  for (; in_flight > 0; --in_flight) await_response(socket, topic);
  stopwatch.stop(tally);
}

}  // namespace weir::bench::floors
