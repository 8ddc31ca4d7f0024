#include "client/src/security/stores.hpp"
#include "tests/client/certificates.hpp"
#include "tests/client/jks_writer.hpp"
#include "tests/fuzz/target.hpp"

namespace weir::fuzz {
namespace {

const std::string jks_password = "secret";

void open_jks(std::string_view bytes, const std::string& store_password) {
  const auto expect_named = [](const auto& result) {
    invariant(result || result.error().code() == ErrorCode::invalid_config, "a bad store is a bad config");
    invariant(result || result.error().cause().starts_with("cannot use the store: "), "the error names its source");
  };
  const auto store = client::Store::from_bytes("the store", bytes, {"its password", store_password});
  expect_named(store);
  if (!store) return;
  expect_named(store->certificates());
  expect_named(store->key_certificates());
  expect_named(store->private_key({"its key's password", jks_password}));
}

/// The input is a choice, and then a store without its magic and checksum, or a bare key. This adds what is missing, so
/// that changes get past the checks of integrity.
void read_jks(std::string_view input) {
  const std::size_t kind = take_choice(input, 3);
  const std::string content = std::string(client::Jks::magic).append(input);
  if (kind == 0) return open_jks(test::JksWriter::seal(content, jks_password), jks_password);
  if (kind == 1) return open_jks(content, "");

  const std::string_view key = input.substr(0, 60'000);
  const std::string store = test::JksWriter().key("alias", key, jks_password, {}).sealed_with(jks_password);
  const auto parsed = client::Jks::parse(store, jks_password).value().value();
  invariant(key.empty() || client::unlock_jks_key(parsed.keys.at(0).locked, jks_password).value() == key,
            "a key comes out as it went in");
  open_jks(store, jks_password);
}

Inputs jks_seeds() {
  const test::Party ca("ca");
  const test::Party user("user", &ca);
  Inputs seeds{choice(2) + user.key_der()};
  for (const std::uint32_t version : {1, 2}) {
    test::JksWriter store(version);
    store.trust("ca", ca.certificate_der());
    for (const char* alias : {"one", "two"}) {
      store.key(alias, user.key_der(), jks_password, {user.certificate_der(), ca.certificate_der()});
      seeds.push_back(choice(0) + store.content().substr(client::Jks::magic.size()));
      seeds.push_back(choice(1) + store.sealed_with(jks_password).substr(client::Jks::magic.size()));
    }
  }
  return seeds;
}

}  // namespace

extern constinit const Target jks_target{"jks", read_jks, jks_seeds};

}  // namespace weir::fuzz
