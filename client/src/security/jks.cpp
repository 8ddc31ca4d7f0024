#include "client/src/security/jks.hpp"

#include <cstdint>
#include <iterator>
#include <utility>

#include <fmt/core.h>
#include <openssl/x509.h>
#include <utf8.h>

#include "client/src/config/text.hpp"
#include "client/src/security/openssl.hpp"

namespace weir::client {
namespace {

constexpr std::size_t sha1_size = 20;
constexpr std::uint32_t key_tag = 1;
constexpr std::uint32_t certificate_tag = 2;

Error bad_jks(std::string problem) { return {ErrorCode::invalid_config, std::move(problem)}; }

/// A password as Java hashes it, in UTF-16BE. One that is not UTF-8 is Latin-1, as in Java's properties files.
std::string java_chars(std::string_view password) {
  std::u16string units;
  if (utf8::is_valid(password.begin(), password.end())) {
    utf8::utf8to16(password.begin(), password.end(), std::back_inserter(units));
  } else {
    for (const char byte : password) units += static_cast<unsigned char>(byte);
  }
  std::string bytes;
  for (const char16_t unit : units) bytes += {static_cast<char>(unit >> 8), static_cast<char>(unit)};
  return bytes;
}

/// What Java's `DataOutputStream` writes. Once it has run past the end, it gives zeros and empty strings.
class JavaData {
 public:
  explicit JavaData(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t size) {
    is_short_ |= size > rest_.size();
    if (is_short_) return {};
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }
  std::uint32_t number(std::size_t size = 4) {
    std::uint32_t value = 0;
    for (const char byte : take(size)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }
  std::string_view text() { return take(number(2)); }
  std::string_view bytes() { return take(number()); }

  bool is_short() const { return is_short_; }
  std::size_t left() const { return rest_.size(); }

 private:
  std::string_view rest_;
  bool is_short_ = false;
};

Result<void> read_certificate(JavaData& in, std::uint32_t version, std::vector<std::string>& into) {
  const std::string_view type = version == 2 ? in.text() : "X.509";
  if (!in.is_short() && !same_word(type, "X.509") && !same_word(type, "X509")) {
    return bad_jks("it has a certificate that is not X.509");
  }
  into.emplace_back(in.bytes());
  return {};
}

Result<void> read_entry(JavaData& in, std::uint32_t version, Jks& into) {
  const std::uint32_t tag = in.number();
  const std::string_view alias = in.text();
  in.take(sizeof(std::int64_t));  // When it was added.
  if (in.is_short()) return {};
  if (tag == certificate_tag) return read_certificate(in, version, into.trusted);
  if (tag != key_tag) return bad_jks("it is damaged: an entry is neither a key nor a certificate");

  Jks::Key& key = into.keys.emplace_back(Jks::Key{std::string(alias), std::string(in.bytes()), {}});
  const std::uint32_t count = in.number();
  if (count > Jks::max_chain) return bad_jks(fmt::format("it has a chain of over {} certificates", Jks::max_chain));
  while (key.chain.size() < count) {
    if (auto read = read_certificate(in, version, key.chain); !read) return read;
  }
  return {};
}

}  // namespace

Result<std::optional<Jks>> Jks::parse(std::string_view bytes, std::string_view password) {
  JavaData in(bytes);
  if (in.take(magic.size()) != magic) return bad_jks("it is not a JKS store");
  const std::uint32_t version = in.number();
  const std::uint32_t count = in.number();
  if (!in.is_short() && version != 1 && version != 2) {
    return bad_jks(fmt::format("it is a JKS store of version {}, and only 1 and 2 exist", version));
  }
  if (count > max_entries) return bad_jks(fmt::format("it has over {} entries", max_entries));

  Jks store;
  for (std::uint32_t entry = 0; entry < count && !in.is_short(); ++entry) {
    if (auto read = read_entry(in, version, store); !read) return read.error();
  }
  const std::string_view content = bytes.substr(0, bytes.size() - in.left());
  const std::string_view checksum = in.take(sha1_size);
  if (in.is_short()) return bad_jks("it is a JKS store that is cut short");
  if (password.empty()) return std::optional(std::move(store));

  const auto expected = digest_of(EVP_sha1(), {java_chars(password), "Mighty Aphrodite", content});
  if (!expected) return expected.error();
  return *expected == checksum ? std::optional(std::move(store)) : std::nullopt;
}

Result<std::optional<std::string>> unlock_jks_key(std::string_view locked, std::string_view password) {
  const auto* start = reinterpret_cast<const unsigned char*>(locked.data());
  const Owned<X509_SIG, X509_SIG_free> info(d2i_X509_SIG(nullptr, &start, static_cast<long>(locked.size())));
  ERR_clear_error();
  if (!info) return bad_jks("its private key is damaged");
  const X509_ALGOR* algorithm = nullptr;
  const ASN1_OCTET_STRING* data = nullptr;
  X509_SIG_get0(info.get(), &algorithm, &data);
  const Owned<ASN1_OBJECT, ASN1_OBJECT_free> key_protector(OBJ_txt2obj("1.3.6.1.4.1.42.2.17.1.1", 1));
  if (!key_protector || OBJ_cmp(algorithm->algorithm, key_protector.get()) != 0) {
    return bad_jks("its private key is not protected in the way of JKS");
  }

  // A salt, the key under a stream of chained hashes, and a checksum of the bare key.
  const std::string_view sealed(reinterpret_cast<const char*>(ASN1_STRING_get0_data(data)), ASN1_STRING_length(data));
  if (sealed.size() <= 2 * sha1_size) return bad_jks("its private key is damaged");
  const std::string secret = java_chars(password);
  Result<std::string> pad = std::string(sealed.substr(0, sha1_size));
  std::string key(sealed.substr(sha1_size, sealed.size() - 2 * sha1_size));
  for (std::size_t at = 0; at < key.size(); ++at) {
    if (at % sha1_size == 0) pad = digest_of(EVP_sha1(), {secret, *pad});
    if (!pad) return pad.error();
    key[at] = static_cast<char>(key[at] ^ (*pad)[at % sha1_size]);
  }
  const auto checksum = digest_of(EVP_sha1(), {secret, key});
  if (!checksum) return checksum.error();
  return sealed.ends_with(*checksum) ? std::optional(std::move(key)) : std::nullopt;
}

}  // namespace weir::client
