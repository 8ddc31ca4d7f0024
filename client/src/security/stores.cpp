#include "client/src/security/stores.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>

#include "client/src/config/suspect_values.hpp"
#include "client/src/config/text.hpp"

namespace weir::client {
namespace {

using Bio = Owned<BIO, BIO_free>;

constexpr std::string_view pem_begin = "-----BEGIN ";
// Several times a system's whole trust store. It stops a mistaken path from filling memory.
constexpr std::size_t max_file_size = 4 << 20;

Bio reader_of(std::string_view bytes) { return Bio(BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size()))); }

std::string text_of(const Bio& written) {
  char* data = nullptr;
  const long size = BIO_get_mem_data(written.get(), &data);
  return {data, data + size};
}

/// The PEM blocks in `text`, laid out as OpenSSL demands. A properties file turns line breaks into spaces or nothing,
/// and an environment variable into a literal backslash and n.
std::string tidy_pem(std::string_view text) {
  constexpr std::string_view dashes = "-----";
  constexpr std::size_t line_length = 64;
  std::string pem;
  for (std::size_t begin = 0; (begin = text.find(pem_begin)) != std::string_view::npos;) {
    text.remove_prefix(begin + pem_begin.size());
    const std::string_view label = text.substr(0, text.find(dashes));
    text.remove_prefix(std::min(text.size(), label.size() + dashes.size()));
    std::string body = absl::StrReplaceAll(std::string(text.substr(0, text.find(dashes))), {{"\\n", "\n"}});
    // A colon marks the headers of a traditional encrypted key, whose lines must stay.
    if (body.find(':') == std::string_view::npos) {
      std::erase_if(body, absl::ascii_isspace);
      for (std::size_t at = 0; at < body.size(); at += line_length + 1) body.insert(at, "\n");
      body += '\n';
    }
    pem += fmt::format("-----BEGIN {0}-----{1}-----END {0}-----\n", label, body);
  }
  return pem;
}

/// Stands in for OpenSSL's own callback, which would ask on the terminal.
int give_password(char* into, int room, int /*is_for_writing*/, void* password) {
  if (password == nullptr) return -1;
  return static_cast<int>(static_cast<const std::string*>(password)->copy(into, room));
}

/// Lets this thread decrypt the stores of Java 8's keytool, without enabling their old ciphers for the whole process.
class LegacyCiphers {
 public:
  LegacyCiphers() : previous_(OSSL_LIB_CTX_set0_default(library_.get())) { ERR_clear_error(); }
  LegacyCiphers(const LegacyCiphers&) = delete;
  LegacyCiphers& operator=(const LegacyCiphers&) = delete;
  ~LegacyCiphers() { OSSL_LIB_CTX_set0_default(previous_); }

 private:
  using Provider = Owned<OSSL_PROVIDER, OSSL_PROVIDER_unload>;

  Owned<OSSL_LIB_CTX, OSSL_LIB_CTX_free> library_{OSSL_LIB_CTX_new()};
  Provider current_{OSSL_PROVIDER_load(library_.get(), "default")};
  Provider legacy_{OSSL_PROVIDER_load(library_.get(), "legacy")};
  OSSL_LIB_CTX* previous_;
};

std::string blame(const Password& password) {
  if (is_placeholder(password.value)) return fmt::format("{} {}", password.key, placeholder_remark);
  return fmt::format("{} is {}", password.key, password.value.empty() ? "not set" : "wrong");
}

}  // namespace

Result<std::string> read_store_file(const std::filesystem::path& path) {
  std::string bytes;
  std::ifstream file(path, std::ios::binary);
  for (std::array<char, 16 << 10> block; file && bytes.size() <= max_file_size;) {
    file.read(block.data(), block.size());
    bytes.append(block.data(), file.gcount());
  }
  if (file.fail() && !file.eof()) return Error(ErrorCode::invalid_config, std::generic_category().message(errno));
  if (bytes.size() > max_file_size) return Error(ErrorCode::invalid_config, "it is over 4 MiB, too large for a store");
  return bytes;
}

Result<Store> Store::load(std::string_view key, const std::string& path, const Password& password) {
  if (path.find(pem_begin) != std::string_view::npos)
    return Store(std::string(key)).refuse("it must be a path, but is PEM text");
  const std::string source = fmt::format("{} {}", key, quote_path(path));
  const auto bytes = read_store_file(path);
  return bytes ? from_bytes(source, *bytes, password) : Store(source).refuse(bytes.error().cause());
}

Result<Store> Store::from_bytes(std::string source, std::string_view bytes, const Password& password) {
  Store store(std::move(source));
  if (bytes.starts_with(Jks::magic)) {
    auto jks = Jks::parse(bytes, password.is_stand_in ? std::string_view() : password.value);
    if (!jks) return store.refuse(jks.error().cause());
    if (!*jks) return store.refuse(fmt::format("{}, or the file is damaged", blame(password)));
    store.jks_ = std::move(*jks);
    return store;
  }
  auto pem = store.to_pem(bytes, password);
  ERR_clear_error();
  if (!pem) return pem.error();
  store.pem_ = std::move(*pem);
  return store;
}

Store Store::from_text(std::string_view key, std::string_view pem) {
  Store store{std::string(key)};
  store.pem_ = tidy_pem(pem);
  return store;
}

Result<std::string> Store::to_pem(std::string_view bytes, const Password& password) const {
  if (bytes.empty()) return refuse("it is empty");
  if (bytes.starts_with("\xCE\xCE\xCE\xCE")) {
    return refuse(
        "it is a JCEKS store, which only Java reads; convert it with "
        "`keytool -importkeystore -srckeystore FILE -destkeystore FILE.p12 -deststoretype PKCS12`");
  }
  if (bytes.find(pem_begin) != std::string_view::npos) return tidy_pem(bytes);
  if (const Certificate certificate{d2i_X509_bio(reader_of(bytes).get(), nullptr)}) {
    const Bio pem(BIO_new(BIO_s_mem()));
    PEM_write_bio_X509(pem.get(), certificate.get());
    return text_of(pem);
  }
  return pkcs12_to_pem(bytes, password);
}

Result<std::string> Store::pkcs12_to_pem(std::string_view bytes, const Password& password) const {
  const LegacyCiphers legacy_ciphers;
  const Owned<PKCS12, PKCS12_free> pkcs12(d2i_PKCS12_bio(reader_of(bytes).get(), nullptr));
  if (!pkcs12) return refuse("it is neither PEM nor PKCS#12 nor JKS, or it is cut short");

  EVP_PKEY* parsed_key = nullptr;
  STACK_OF(X509)* parsed_certificates = nullptr;
  X509* parsed_leaf = nullptr;
  if (PKCS12_parse(pkcs12.get(), password.value.c_str(), &parsed_key, &parsed_leaf, &parsed_certificates) != 1) {
    if (ERR_GET_REASON(ERR_peek_last_error()) == PKCS12_R_MAC_VERIFY_FAILURE) return refuse(blame(password));
    return refuse(fmt::format("cannot decrypt it: {}", take_openssl_error()));
  }
  const Bio pem(BIO_new(BIO_s_mem()));
  if (const PrivateKey key{parsed_key})
    PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  if (const Certificate leaf{parsed_leaf}) PEM_write_bio_X509(pem.get(), leaf.get());
  while (const Certificate other{sk_X509_shift(parsed_certificates)}) PEM_write_bio_X509(pem.get(), other.get());
  sk_X509_free(parsed_certificates);
  return text_of(pem);
}

Result<std::vector<Certificate>> Store::certificates() const {
  if (jks_) {
    // As in Java, the certificate of a key is trusted, but not its issuers.
    std::vector<std::string> trusted = jks_->trusted;
    for (const Jks::Key& key : jks_->keys) {
      if (!key.chain.empty()) trusted.push_back(key.chain.front());
    }
    return from_der(trusted);
  }
  ERR_clear_error();
  const Bio reader = reader_of(pem_);
  std::vector<Certificate> found;
  while (X509* next = PEM_read_bio_X509_AUX(reader.get(), nullptr, give_password, nullptr)) found.emplace_back(next);
  const bool is_at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  const std::string reason = take_openssl_error();
  if (!is_at_end) return refuse(fmt::format("certificate {} is damaged: {}", found.size() + 1, reason));
  if (found.empty()) return refuse("it holds no certificate");
  return found;
}

Result<std::vector<Certificate>> Store::key_certificates() const {
  if (!jks_ || jks_->keys.empty()) return certificates();
  const auto key = only_jks_key();
  return key ? from_der((*key)->chain) : key.error();
}

Result<std::vector<Certificate>> Store::from_der(const std::vector<std::string>& certificates) const {
  if (certificates.empty()) return refuse("it holds no certificate");
  std::vector<Certificate> found;
  for (const std::string& der : certificates) {
    const auto* start = reinterpret_cast<const unsigned char*>(der.data());
    if (found.emplace_back(d2i_X509(nullptr, &start, static_cast<long>(der.size())))) continue;
    return refuse(fmt::format("certificate {} is damaged: {}", found.size(), take_openssl_error()));
  }
  return found;
}

// Among keys that suit a broker, Java takes the first in the order of a hash table. That is no way to choose a user.
Result<const Jks::Key*> Store::only_jks_key() const {
  constexpr std::size_t max_named = 10;
  const std::vector<Jks::Key>& keys = jks_->keys;
  if (keys.empty()) return refuse("it holds no private key");
  if (keys.size() == 1) return &keys.front();
  std::string aliases;
  for (std::size_t i = 0; i < std::min(keys.size(), max_named); ++i)
    aliases += (i > 0 ? ", " : "") + quote(keys[i].alias);
  return refuse(
      fmt::format("it holds {} private keys ({}{}); copy the one to use with "
                  "`keytool -importkeystore -srckeystore FILE -srcalias ALIAS -destkeystore FILE.p12`",
                  keys.size(), aliases, keys.size() > max_named ? ", ..." : ""));
}

Result<PrivateKey> Store::jks_private_key(const Password& password) const {
  const auto entry = only_jks_key();
  if (!entry) return entry.error();
  const auto der = unlock_jks_key((*entry)->locked, password.value);
  if (!der) return refuse(der.error().cause());
  if (!*der) {
    return refuse(fmt::format("its private key {} has a password of its own, and {}", quote((*entry)->alias),
                              password.is_stand_in ? "ssl.key.password is not set" : blame(password)));
  }
  const auto* start = reinterpret_cast<const unsigned char*>((*der)->data());
  PrivateKey key(d2i_AutoPrivateKey(nullptr, &start, static_cast<long>((*der)->size())));
  ERR_clear_error();
  if (!key) return refuse("its private key is damaged");
  return key;
}

Result<PrivateKey> Store::private_key(const Password& password) const {
  if (jks_) return jks_private_key(password);
  if (pem_.find("PRIVATE KEY-----") == std::string_view::npos) return refuse("it holds no private key");
  std::string secret = password.value;
  PrivateKey key(PEM_read_bio_PrivateKey(reader_of(pem_).get(), nullptr, give_password, &secret));
  ERR_clear_error();
  if (key) return key;
  if (pem_.find("ENCRYPTED") == std::string_view::npos) return refuse("its private key is damaged");
  return refuse(fmt::format("its private key is encrypted, and {}", blame(password)));
}

Error Store::refuse(std::string_view problem) const {
  return {ErrorCode::invalid_config, fmt::format("cannot use {}: {}", source_, problem)};
}

}  // namespace weir::client
