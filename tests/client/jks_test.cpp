#include <fstream>
#include <string>
#include <vector>

#include "client/src/security/tls_credentials.hpp"
#include "tests/client/certificates.hpp"
#include "tests/client/jks_writer.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test::jks {
namespace {

struct Stores {
  std::string path(const std::string& name) const { return directory.path() / name; }

  std::string save(const std::string& name, const std::string& bytes) const {
    std::ofstream(path(name), std::ios::binary) << bytes;
    return path(name);
  }

  std::string keytool(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"keytool", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"});
    return output_of({.arguments = arguments, .environment = {{"LC_ALL", "C.UTF-8"}}});
  }

  static std::string names_of(const std::vector<client::Certificate>& certificates) {
    std::string names;
    for (const client::Certificate& each : certificates) names += (names.empty() ? "" : " ") + common_name(each.get());
    return names;
  }

  static std::string problem(const Error& error) {
    CHECK(error.code() == ErrorCode::invalid_config);
    CHECK_THAT(error.cause(), mentions("store.location") && !mentions("secret"));
    return error.cause();
  }

  /// The names in the chain, or the problem.
  static std::string identity(const std::string& file, const std::string& of_store, const std::string& of_key = "") {
    const auto loaded =
        client::Identity::load({.keystore_location = file, .keystore_password = of_store, .key_password = of_key});
    return loaded ? names_of(loaded->chain) : problem(loaded.error());
  }

  static std::string trusted(const std::string& file, const std::string& password = "") {
    const auto loaded = client::Trust::load({.truststore_location = file, .truststore_password = password});
    return loaded ? names_of(loaded->certificates) : problem(loaded.error());
  }

  JksWriter with_alice(std::uint32_t version = 2) const {
    return JksWriter(version).key("alice", alice.key_der(), "key-secret",
                                  {alice.certificate_der(), ca.certificate_der()});
  }

  TemporaryDirectory directory;
  Party ca{"ca"};
  Party alice{"alice", &ca};
};

TEST_CASE_METHOD(Stores, "keytool's JKS stores open, with passwords of any script", "[security][jks]") {
  const std::string of_store = "secret-pässwörd";
  const std::string of_key = "secret-пароль-🔑";
  const std::string file = path("store.p12");
  keytool({"-genkeypair", "-keystore", file, "-storetype", "JKS", "-storepass", of_store, "-keypass", of_key, "-alias",
           "first", "-keyalg", "EC", "-dname", "CN=first"});
  CHECK(identity(file, of_store, of_key) == "first");
  CHECK(identity(file, "secret-p\xE4ssw\xF6rd", of_key) == "first");
  CHECK(identity(file, "", of_key) == "first");
  CHECK_THAT(identity(file, "secret", of_key), mentions("ssl.keystore.password is wrong"));
  CHECK_THAT(identity(file, of_store, "secret"), mentions("\"first\"") && mentions("ssl.key.password is wrong"));
  CHECK_THAT(identity(file, of_store), mentions("ssl.key.password is not set"));
  CHECK_THAT(identity(file, ""), mentions("ssl.key.password is not set"));
  CHECK(trusted(file, of_store) == "first");
  CHECK(trusted(file) == "first");
  CHECK_THAT(trusted(file, "secret"), mentions("ssl.truststore.password is wrong"));

  keytool({"-importcert", "-noprompt", "-keystore", path("java.jceks"), "-storetype", "JCEKS", "-storepass", "secret",
           "-file", save("ca.pem", ca.certificate_pem())});
  CHECK_THAT(trusted(path("java.jceks"), "secret"), mentions("JCEKS") && mentions("keytool -importkeystore"));
}

TEST_CASE_METHOD(Stores, "A JKS store of version 1 means what it does to keytool", "[security][jks]") {
  const Party other("other");
  const std::string old =
      save("1.jks", with_alice(1).trust("other", other.certificate_der()).sealed_with("secret") + "\r\n");
  keytool({"-importkeystore", "-srckeystore", old, "-srcstorepass", "secret", "-srcalias", "alice", "-srckeypass",
           "key-secret", "-destkeystore", path("2.jks"), "-deststoretype", "JKS", "-deststorepass", "secret",
           "-destkeypass", "secret"});
  CHECK(identity(old, "secret", "key-secret") == "alice ca");
  CHECK(identity(path("2.jks"), "secret") == "alice ca");
  // The issuer in a key's chain is not trusted.
  CHECK(trusted(old, "secret") == "other alice");
}

TEST_CASE_METHOD(Stores, "A JKS store must have one key to be an identity", "[security][jks]") {
  const Party bob("bob", &ca);
  const std::string two = save(
      "two", with_alice().key("bob\n", bob.key_der(), "key-secret", {bob.certificate_der()}).sealed_with("secret"));
  CHECK_THAT(identity(two, "secret", "key-secret"), mentions("2 private keys (\"alice\", \"bob") && !mentions("\n"));
  CHECK(trusted(two) == "alice bob");
  CHECK_THAT(identity(save("none", JksWriter().trust("ca", ca.certificate_der()).sealed_with("secret")), "secret"),
             mentions("no private key"));
  CHECK_THAT(trusted(save("empty", JksWriter().sealed_with("secret"))), mentions("no certificate"));
}

TEST_CASE_METHOD(Stores, "A JKS store that is cut, damaged or too large is refused", "[security][jks]") {
  const std::string whole = with_alice().trust("ca", ca.certificate_der()).sealed_with("secret");
  const auto open = [](std::string_view bytes, const std::string& password) {
    const auto store = client::Store::from_bytes("it", bytes, {"the password", password});
    return store ? "" : store.error().cause();
  };
  REQUIRE(open(whole, "secret") == "");
  for (std::size_t at = client::Jks::magic.size(); at < whole.size(); ++at) {
    CAPTURE(at);
    REQUIRE_THAT(open(whole.substr(0, at), ""), mentions("cut short"));
    std::string damaged = whole;
    damaged[at] ^= 1;
    REQUIRE(open(damaged, "secret") != "");
  }
  CHECK_THAT(open(JksWriter(3).sealed_with("secret"), ""), mentions("version 3"));
  CHECK_THAT(trusted(save("bad", JksWriter().trust("ca", "junk").sealed_with("secret"))), mentions("1 is damaged"));
  CHECK_THAT(identity(save("bad", JksWriter().key("k", "junk", "secret", {}).sealed_with("secret")), "secret"),
             mentions("key is damaged"));

  JksWriter many;
  for (std::size_t i = 0; i < client::Jks::max_entries; ++i) many.trust("ca", "");
  CHECK(open(many.sealed_with("secret"), "secret") == "");
  CHECK_THAT(open(many.trust("ca", "").sealed_with("secret"), ""), mentions("over 2000 entries"));
  CHECK_THAT(open(JksWriter().key("k", "k", "", std::vector<std::string>(101)).sealed_with(""), ""),
             mentions("over 100 certificates"));
  CHECK_THAT(trusted(save("huge", whole + std::string(4 << 20, ' '))), mentions("over 4 MiB"));
}

}  // namespace
}  // namespace weir::test::jks
