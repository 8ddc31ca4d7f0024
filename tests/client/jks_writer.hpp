#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "client/src/security/openssl.hpp"

namespace weir::test {

/// Writes JKS stores that keytool no longer does, or never would. Passwords are ASCII.
class JksWriter {
 public:
  explicit JksWriter(std::uint32_t version = 2) : version_(version) {}

  JksWriter& trust(std::string_view alias, std::string_view certificate) {
    begin_entry(2, alias);
    add_certificate(certificate);
    return *this;
  }

  JksWriter& key(std::string_view alias, std::string_view pkcs8, std::string_view password,
                 const std::vector<std::string>& chain) {
    using namespace std::string_literals;
    std::string pad(20, 's');
    std::string sealed = pad;
    for (std::size_t at = 0; at < pkcs8.size(); ++at) {
      if (at % pad.size() == 0) pad = hash(password, pad);
      sealed += static_cast<char>(pkcs8[at] ^ pad[at % pad.size()]);
    }
    const std::string algorithm = der(0x30, der(0x06, "\x2b\x06\x01\x04\x01\x2a\x02\x11\x01\x01") + "\x05\x00"s);
    begin_entry(1, alias);
    entries_ += sized(4, der(0x30, algorithm + der(0x04, sealed + hash(password, pkcs8)))) + number(4, chain.size());
    for (const std::string& certificate : chain) add_certificate(certificate);
    return *this;
  }

  /// The store up to its checksum.
  std::string content() const { return "\xFE\xED\xFE\xED" + number(4, version_) + number(4, count_) + entries_; }
  std::string sealed_with(std::string_view password) const { return seal(content(), password); }

  static std::string seal(std::string_view content, std::string_view password) {
    return std::string(content) + hash(password, "Mighty Aphrodite" + std::string(content));
  }

 private:
  static std::string number(int width, std::uint64_t value) {
    std::string bytes;
    while (width-- > 0) bytes += static_cast<char>(value >> (8 * width));
    return bytes;
  }
  static std::string sized(int width, std::string_view bytes) { return number(width, bytes.size()).append(bytes); }
  static std::string der(char tag, std::string_view bytes) {
    return tag + (bytes.size() < 0x80    ? sized(1, bytes)
                  : bytes.size() < 0x100 ? '\x81' + sized(1, bytes)
                                         : '\x82' + sized(2, bytes));
  }
  static std::string hash(std::string_view password, std::string_view bytes) {
    std::string wide;
    for (const char c : password) wide += {'\0', c};
    return client::digest_of(EVP_sha1(), {wide, bytes}).value();
  }

  void begin_entry(std::uint32_t tag, std::string_view alias) {
    ++count_;
    entries_ += number(4, tag) + sized(2, alias) + number(8, 0);
  }
  void add_certificate(std::string_view bytes) {
    entries_ += (version_ == 1 ? "" : sized(2, "X.509")) + sized(4, bytes);
  }

  std::uint32_t version_;
  std::uint32_t count_ = 0;
  std::string entries_;
};

}  // namespace weir::test
