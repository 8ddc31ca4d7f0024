#include <array>
#include <filesystem>
#include <fstream>

#include <fmt/core.h>
#include <openssl/ssl.h>

#include "client/src/connection/connection_pool.hpp"
#include "client/src/metadata/cluster_identity.hpp"
#include "tests/client/certificates.hpp"
#include "tests/client/fake_transport.hpp"
#include "tests/client/jks_writer.hpp"
#include "tests/client/shifted_host.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test::tls_renewal {
namespace {

using namespace std::chrono_literals;
using namespace client;
namespace fs = std::filesystem;

/// The broker's end of mutual TLS, in front of a plaintext broker. It notes who the client was.
class TlsFront final : public Socket {
 public:
  TlsFront(SSL_CTX* context, std::unique_ptr<Socket> broker, std::string& user)
      : ssl_(SSL_new(context)), broker_(std::move(broker)), user_(user) {
    SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_accept_state(ssl_.get());
  }

  Result<bool> is_connected() override { return true; }

  Result<std::size_t> read(std::span<char> into, std::size_t /*due*/) override {
    std::size_t count = 0;
    // Here and not in `write`, where it would clear the errors that the client has on this thread.
    std::array<char, 4096> plain{};
    while (SSL_read_ex(ssl_.get(), plain.data(), plain.size(), &count) == 1) {
      user_ = common_name(SSL_get0_peer_certificate(ssl_.get()));
      broker_->write({plain.data(), count}).value();
      SSL_write_ex(ssl_.get(), plain.data(), broker_->read(plain, 1).value(), &count);
    }
    ERR_clear_error();
    count = 0;
    BIO_read_ex(SSL_get_wbio(ssl_.get()), into.data(), into.size(), &count);
    return count;
  }

  Result<std::size_t> write(std::string_view bytes) override {
    std::size_t count = 0;
    BIO_write_ex(SSL_get_rbio(ssl_.get()), bytes.data(), bytes.size(), &count);
    return bytes.size();
  }

 private:
  Owned<SSL, SSL_free> ssl_;
  std::unique_ptr<Socket> broker_;
  std::string& user_;
};

/// A client with files of its own, and a broker that demands a certificate.
struct Rig : Transport, Worker {
  Rig() {
    serve_with(ca, ca);
    save("ca.pem", ca.certificate_pem());
    save_pair(Party("user1", &ca));
  }

  Time now() const override { return fake.clock; }
  void wait(Time /*deadline*/) override {}
  void wake() override {}
  Result<std::unique_ptr<Listener>> listen(std::int32_t port, std::function<void()> on_ready) override {
    return fake.listen(port, on_ready);
  }
  std::unique_ptr<Socket> connect(const Endpoint& to, const SocketOptions& options,
                                  std::function<void()> on_ready) override {
    return std::make_unique<TlsFront>(server.get(), fake.connect(to, options, on_ready), user);
  }
  Result<void> post(Job job) override {
    jobs.push_back(std::move(job));
    return {};
  }

  void serve_with(const Party& issuer, const Party& trusted) {
    const Party broker("broker", &issuer);
    server.reset(SSL_CTX_new(TLS_server_method()));
    SSL_CTX_use_certificate(server.get(), broker.certificate.get());
    SSL_CTX_use_PrivateKey(server.get(), broker.key.get());
    X509_STORE_add_cert(SSL_CTX_get_cert_store(server.get()), trusted.certificate.get());
    SSL_CTX_set_verify(server.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }

  std::string path(const std::string& name) const { return directory.path() / name; }
  void save(const std::string& name, const std::string& bytes) const { std::ofstream(path(name)) << bytes; }
  void save_pair(const Party& party, const std::string& folder = "") const {
    save(folder + "tls.key", party.key_pem());
    save(folder + "tls.crt", party.certificate_pem());
  }

  void open() {
    pool.reset();
    const Logger logger(config, "test");
    security = Security::load(config, logger).value();
    pool.emplace(ConnectionContext{config, security, *this, *this, [] {}, protocol::BufferPool(0)},
                 std::vector<Endpoint>{{"broker", 1}}, Logger());
  }

  /// Who the broker took the client for, or the error.
  std::string ask() {
    fake.clock += 2s;
    pool->submit({}, std::make_unique<TypedCall<protocol::MetadataRequest>>(protocol::MetadataRequest{}, nullptr),
                 fake.clock);
    std::vector<client::Outcome> outcomes;
    for (int turn = 0; turn < 10 && outcomes.empty(); ++turn) {
      for (const Job& job : std::exchange(jobs, {})) job({});
      pool->poll(fake.clock);
      pool->take_outcomes(outcomes);
    }
    REQUIRE(outcomes.size() == 1);
    const auto& error = outcomes.front().error;
    return error ? (error->recovery() == Recovery::fatal ? "fatal: " : "retry: ") + error->message() : user;
  }

  std::string reconnect() {
    pool->close_all(Error(ErrorCode::network_error, "restart"), fake.clock);
    return ask();
  }

  ShiftedHost clock;
  TemporaryDirectory directory;
  Party ca{"ca1"};
  Party next_ca{"ca2"};
  Owned<SSL_CTX, SSL_CTX_free> server;
  FakeTransport fake;
  std::string user;
  std::vector<std::string> warnings;
  std::vector<Job> jobs;
  ClientConfig config = [&] {
    ClientConfig made{.security_protocol = SecurityProtocol::ssl};
    made.ssl = {.truststore_location = path("ca.pem"),
                .key_location = path("tls.key"),
                .certificate_location = path("tls.crt")};
    made.log_level = LogLevel::warn;
    made.log_sink = [this](const LogEvent& event) { warnings.emplace_back(event.message); };
    return made;
  }();
  Security security;
  std::optional<ConnectionPool> pool;
};

TEST_CASE_METHOD(Rig, "New connections use a certificate however it was replaced", "[security][renewal]") {
  open();
  REQUIRE(ask() == "user1");
  const Party renewed("user2", &ca);
  SECTION("in place, with the same size and time") {
    const auto look = [&] { return std::pair(fs::file_size(path("tls.crt")), fs::last_write_time(path("tls.crt"))); };
    const auto before = look();
    save_pair(renewed);
    for (const char* name : {"tls.key", "tls.crt"}) fs::last_write_time(path(name), before.second);
    REQUIRE((look() == before));
  }
  SECTION("by rename") {
    save_pair(renewed, "new-");
    for (const std::string name : {"tls.key", "tls.crt"}) fs::rename(path("new-" + name), path(name));
  }
  SECTION("by Kubernetes' swap of a link") {
    for (const char* version : {"..1", "..2"}) fs::create_directory(path(version));
    fs::create_directory_symlink("..1", path("..data"));
    for (const std::string name : {"tls.key", "tls.crt"}) {
      fs::rename(path(name), path("..1/" + name));
      fs::create_symlink("..data/" + name, path(name));
    }
    REQUIRE(reconnect() == "user1");
    save_pair(renewed, "..2/");
    fs::create_directory_symlink("..2", path("..data_tmp"));
    fs::rename(path("..data_tmp"), path("..data"));
    fs::remove_all(path("..1"));
  }
  CHECK(ask() == "user1");
  CHECK(reconnect() == "user2");
  CHECK(warnings.empty());
}

TEST_CASE_METHOD(Rig, "Files that cannot be used draw one warning, and are tried again", "[security][renewal]") {
  open();
  const Party renewed("user2", &ca);
  std::string cause;
  SECTION("only the key is new") { save("tls.key", renewed.key_pem()), cause = "belongs to the private key"; }
  SECTION("half written") { save("tls.crt", renewed.certificate_pem().substr(0, 150)), cause = "damaged"; }
  SECTION("empty") { save("tls.key", ""), cause = "it is empty"; }
  SECTION("gone") { fs::remove(path("tls.crt")), cause = "No such file"; }
  SECTION("expired") { save_pair(Party("user3", &ca, -48h)), cause = "has expired"; }
  SECTION("not valid yet") { save_pair(Party("user3", &ca, 2h)), cause = "not valid yet"; }
  SECTION("the trust store") { save("ca.pem", "junk"), cause = "earlier trust store"; }
  for (int i = 0; i < 3; ++i) CHECK(reconnect() == "user1");
  save_pair(renewed);
  CHECK(reconnect() == "user2");
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings.front(), mentions("stays in use") && mentions(cause));
}

TEST_CASE_METHOD(Rig, "A JKS store is renewed too, and a client opened meanwhile shares it", "[security][renewal]") {
  const auto store_of = [](const Party& party) {
    return JksWriter().key("k", party.key_der(), "secret", {party.certificate_der()}).sealed_with("secret");
  };
  save("user.jks", store_of(Party("user1", &ca)));
  config.ssl = {
      .truststore_location = path("ca.pem"), .keystore_location = path("user.jks"), .keystore_password = "secret"};
  const ClientConfig stranger = config;
  bind_to_one_cluster(config);
  open();
  const std::string renewed = store_of(Party("user2", &ca));
  save("user.jks", renewed.substr(0, 100));
  CHECK_THROWS_WITH(Security::load(stranger, {}).value(), mentions("cut short"));
  open();
  CHECK(ask() == "user1");
  save("user.jks", renewed);
  CHECK(reconnect() == "user2");
}

TEST_CASE_METHOD(Rig, "A refusal is fatal at once at first, and later only if no renewal follows",
                 "[security][renewal]") {
  const bool is_folder = GENERATE(false, true);
  const auto trust = [&](const Party& issuer) {
    const auto hash = X509_subject_name_hash(issuer.certificate.get());
    save(is_folder ? fmt::format("{:08x}.0", hash) : "ca.pem", issuer.certificate_pem());
  };
  trust(ca);
  if (is_folder) config.ssl.truststore_location = directory.path();
  open();
  const Party same_name("ca1");
  serve_with(same_name, ca);
  CHECK_THAT(ask(), mentions("fatal: ") && mentions("not trusted"));
  serve_with(ca, ca);
  REQUIRE(ask() == "user1");

  serve_with(same_name, ca);
  CHECK_THAT(reconnect(), mentions("retry: ") && mentions("not trusted"));
  fake.clock += 4min;
  CHECK_THAT(ask(), mentions("retry: "));
  trust(same_name);
  CHECK(ask() == "user1");

  serve_with(same_name, next_ca);
  for (int minute = 0; minute < 5; ++minute, fake.clock += 1min) {
    CHECK_THAT(reconnect(), mentions("retry: ") && mentions("did not accept the client certificate"));
  }
  CHECK_THAT(ask(), mentions("fatal: ") && mentions("TLS_FAILED"));
  save_pair(Party("user2", &next_ca));
  CHECK(ask() == "user2");
}

TEST_CASE_METHOD(Rig, "A certificate that has expired in use is named as the cause", "[security][renewal]") {
  save_pair(Party("user1", &ca, -22h));
  open();
  REQUIRE(ask() == "user1");
  clock.advance(2h);
  X509_VERIFY_PARAM_set_time(SSL_CTX_get0_param(server.get()), clock.wall_time() / 1000);
  CHECK_THAT(reconnect(), mentions("the client certificate has expired, and its files hold no valid one"));
  save_pair(Party("user2", &ca));
  CHECK(ask() == "user2");
}

}  // namespace
}  // namespace weir::test::tls_renewal
