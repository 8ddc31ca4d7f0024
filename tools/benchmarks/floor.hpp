#pragma once

#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <arpa/inet.h>
#include <isa-l/crc.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/benchmarks/measurement.hpp"

// What the two floors share. They have one blocking socket, and no error handling beyond giving up.

namespace weir::bench::floors {

inline void require(bool condition, const char* what) {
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

inline void append(std::string& out, std::int64_t number, int width) {
  for (int byte = width - 1; byte >= 0; --byte) out.push_back(static_cast<char>(number >> (8 * byte)));
}

/// Each is a number and its width.
inline void append(std::string& out, std::initializer_list<std::pair<std::int64_t, int>> fields) {
  for (const auto& [number, width] : fields) append(out, number, width);
}

inline std::uint32_t crc_of(std::string_view bytes) {
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  return ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~0U);
}

/// A connection to the job's broker.
class Socket {
 public:
  explicit Socket(const Job& job) {
    const std::size_t colon = job.bootstrap.rfind(':');
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(static_cast<std::uint16_t>(std::stoi(job.bootstrap.substr(colon + 1))));
    require(inet_pton(AF_INET, job.bootstrap.substr(0, colon).c_str(), &address.sin_addr) == 1, "not an IPv4 address");
    require(::connect(descriptor, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0, "cannot connect");
  }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { ::close(descriptor); }

  /// Receives a response, which must fit into the buffer.
  Bytes receive(char* buffer, std::size_t capacity) const {
    const auto exactly = [&](std::int64_t size) {
      require(std::cmp_less_equal(size, capacity) && ::recv(descriptor, buffer, size, MSG_WAITALL) == size,
              "cannot receive");
      return Bytes{buffer, buffer + size};
    };
    return exactly(exactly(4).number(4));
  }

  const int descriptor = ::socket(AF_INET, SOCK_STREAM, 0);
};

void produce(const Job& job);

}  // namespace weir::bench::floors
