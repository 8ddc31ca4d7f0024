#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

#include <openssl/err.h>
#include <openssl/evp.h>

#include <weir/result.hpp>

namespace weir::client {

template <auto Free>
struct Freer {
  void operator()(auto* object) const { Free(object); }
};

/// Owns one of OpenSSL's objects: `Owned<X509, X509_free>`.
template <class T, auto Free>
using Owned = std::unique_ptr<T, Freer<Free>>;

/// Why the last call into OpenSSL failed on this thread. It empties the thread's queue of errors.
inline std::string take_openssl_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "OpenSSL gives no reason";
}

/// The hash of `parts`, one after the other.
inline Result<std::string> digest_of(const EVP_MD* hash, std::initializer_list<std::string_view> parts) {
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> state(EVP_MD_CTX_new());
  bool works = state && EVP_DigestInit(state.get(), hash) == 1;
  for (const std::string_view part : parts)
    works = works && EVP_DigestUpdate(state.get(), part.data(), part.size()) == 1;
  std::string digest(EVP_MD_get_size(hash), '\0');
  if (works && EVP_DigestFinal(state.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr) == 1)
    return digest;
  return Error(ErrorCode::system_error, take_openssl_error()).with_context("OpenSSL cannot hash");
}

}  // namespace weir::client
