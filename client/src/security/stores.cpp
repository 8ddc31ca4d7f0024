#include "client/src/security/stores.hpp"

#include <algorithm>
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
  return fmt::format("{} is {}", password.key, password.value.empty() ? "not set" : "wrong");
}

}  // namespace

Result<Store> Store::load(std::string_view key, const std::string& path, const Password& password) {
  if (path.find(pem_begin) != std::string_view::npos)
    return Store(std::string(key)).refuse("it must be a path, but is PEM text");
  Store store(fmt::format("{} {}", key, quote(path)));

  std::string bytes(max_file_size + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  if (file.fail() && !file.eof()) return store.refuse(std::generic_category().message(errno));
  bytes.resize(file.gcount());
  if (bytes.size() > max_file_size) return store.refuse("it is over 4 MiB, too large for a store");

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
  if (bytes.starts_with("\xFE\xED\xFE\xED") || bytes.starts_with("\xCE\xCE\xCE\xCE")) {
    return refuse(
        "it is a JKS store, which only Java reads; convert it with "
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
  if (!pkcs12) return refuse("it is neither PEM nor PKCS#12");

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

Result<PrivateKey> Store::private_key(const Password& password) const {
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
