#include "client/src/security/scram.hpp"

#include <algorithm>

#include <openssl/evp.h>

#include "tests/fuzz/target.hpp"

// Stands in for OpenSSL's key derivation, which is slow on purpose and would take all of the fuzzer's time.
// NOLINTNEXTLINE(readability-identifier-naming): the names are OpenSSL's.
extern "C" int PKCS5_PBKDF2_HMAC(const char* /*password*/, int /*password_size*/, const unsigned char* salt,
                                 int saltlen, int iter, const EVP_MD* /*hash*/, int keylen, unsigned char* out) {
  weir::invariant(iter >= 4096 && iter <= 1'000'000, "the work is bounded");
  std::copy_n(salt, std::min(saltlen, keylen), out);
  return 1;
}

namespace weir::fuzz {
namespace {

/// The input is a hash, and the broker's two messages.
void log_in(std::string_view input) {
  const auto hash = take_choice(input, 2) == 0 ? client::ScramHash::sha256 : client::ScramHash::sha512;
  const auto scram = client::make_scram(hash, "user", "password", "nonce");
  scram->respond({}, {}).value();
  auto response = scram->respond(take_message(input), {});
  if (response) response = scram->respond(input, {});
  invariant(!response, "a broker that has no signature is refused");
  invariant(response.error().code() == ErrorCode::sasl_authentication_failed, "a bad message fails the login");
}

Inputs scram_seeds() {
  const std::string first = "r=nonce+more,s=c2FsdA==,i=4096" + separator;
  return {choice(0) + first + "v=" + std::string(43, 'A') + "=",
          choice(1) + first + "v=" + std::string(86, 'A') + "==", choice(0) + first + "e=unknown-user"};
}

}  // namespace

constinit const Target scram_target{"scram", log_in, scram_seeds};

}  // namespace weir::fuzz
