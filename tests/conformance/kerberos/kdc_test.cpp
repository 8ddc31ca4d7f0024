// The login against an MIT KDC that the test may stop and change, and GSSAPI's own acceptor in place of a broker.

#include <array>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <thread>

#include <gssapi/gssapi_ext.h>

#include "client/src/metadata/cluster_identity.hpp"
#include "tests/client/shifted_host.hpp"
#include "tests/logins/kerberos/kerberos_rig.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace weir::test::own_kdc {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using Clock = std::chrono::steady_clock;

/// The broker's side of one login.
class Acceptor {
 public:
  explicit Acceptor(const std::string& keytab) {
    std::array<gss_key_value_element_desc, 2> places{{{"keytab", keytab.c_str()}, {"rcache", "none:"}}};
    const gss_key_value_set_desc store{places.size(), places.data()};
    REQUIRE(gss_acquire_cred_from(&minor_, GSS_C_NO_NAME, 0, GSS_C_NO_OID_SET, GSS_C_ACCEPT, &store, &key_, nullptr,
                                  nullptr) == 0);
  }
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor() {
    gss_delete_sec_context(&minor_, &context_, nullptr);
    gss_release_cred(&minor_, &key_);
  }

  /// Empty if it refuses the ticket.
  std::string accept(std::string token) {
    gss_buffer_desc input{token.size(), token.data()};
    const OM_uint32 major = gss_accept_sec_context(&minor_, &context_, key_, &input, nullptr, nullptr, nullptr,
                                                   &output_, nullptr, nullptr, nullptr);
    const std::string proof = take_output();
    return major == GSS_S_COMPLETE ? proof : "";
  }

  std::string wrap(std::string bytes) {
    gss_buffer_desc input{bytes.size(), bytes.data()};
    REQUIRE(gss_wrap(&minor_, context_, 0, 0, &input, nullptr, &output_) == 0);
    return take_output();
  }

  std::string unwrap(std::string bytes) {
    gss_buffer_desc input{bytes.size(), bytes.data()};
    REQUIRE(gss_unwrap(&minor_, context_, &input, &output_, nullptr, nullptr) == 0);
    return take_output();
  }

 private:
  std::string take_output() {
    std::string bytes(std::string_view(static_cast<char*>(output_.value), output_.length));
    gss_release_buffer(&minor_, &output_);
    return bytes;
  }

  OM_uint32 minor_ = 0;
  gss_cred_id_t key_ = GSS_C_NO_CREDENTIAL;
  gss_ctx_id_t context_ = GSS_C_NO_CONTEXT;
  gss_buffer_desc output_{};
};

void wait_until(const auto& holds) {
  for (const auto end = Clock::now() + 60s; !holds(); std::this_thread::sleep_for(20ms)) REQUIRE(Clock::now() < end);
}

struct Rig {
  Rig() {
    std::ofstream(folder.path("kdc.conf")) << fmt::format(R"([kdcdefaults]
  kdc_listen = 127.0.0.1:{0}
  kdc_tcp_listen = ""
[realms]
  OWN.TEST = {{
    database_name = {1}
    key_stash_file = {1}.stash
    max_renewable_life = 1d
  }}
[logging]
  default = STDERR
)",
                                                          port, folder.path("principals"));
    output_of(command({"kdb5_util", "create", "-s", "-P", "master-secret"}));
    for (const char* name : {"alice", "kafka/localhost"})
      administer({"add_principal", "-randkey", "+requires_preauth", name});
    administer({"ktadd", "-k", alice.keytab, "alice"});
    administer({"ktadd", "-k", folder.path("kafka.keytab"), "kafka/localhost"});
    start();
    folder.config.log_level = LogLevel::warn;
    folder.config.log_sink = [this](const LogEvent& event) {
      const std::scoped_lock lock(mutex);
      log.append(event.message).append("\n");
    };
  }

  Command command(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"env", "PATH="s + std::getenv("PATH") + ":/usr/sbin"});
    return {.arguments = arguments, .environment = {{"KRB5_KDC_PROFILE", folder.path("kdc.conf")}}};
  }

  void administer(std::vector<std::string> words) const {
    words.insert(words.begin(), {"kadmin.local", "-p", "admin"});
    output_of(command(words));
  }

  void start() {
    reserved.reset();
    kdc.emplace(command({"krb5kdc", "-n"})).wait_for_output("commencing operation");
  }

  /// How often the KDC's log has `text` since it started.
  std::size_t logged(const std::string& text) const {
    const std::string all = kdc->err();
    std::size_t count = 0;
    for (std::size_t at = all.find(text); at != std::string::npos; at = all.find(text, at + 1)) ++count;
    return count;
  }

  std::string warnings() {
    const std::scoped_lock lock(mutex);
    return log;
  }

  /// Empty for a success.
  std::string log_in(const SaslMechanismFactory& factory, const std::string& host = "localhost") const {
    const auto mechanism = factory(host);
    const auto first = mechanism->respond({}, {});
    if (!first) return verdict_of(first);
    Acceptor broker(folder.path("kafka.keytab"));
    const std::string proof = broker.accept(first->value());
    if (proof.empty()) return "the broker refused the ticket";
    CHECK(mechanism->respond(proof, {}).value() == "");
    CHECK(broker.unwrap(mechanism->respond(broker.wrap("\1\1\0\0"s), {})->value()) == "\1\0\0\0"s);
    CHECK_FALSE(mechanism->respond({}, {}).value());
    return "";
  }

  ShiftedHost clock;
  std::optional<UdpPort> reserved{std::in_place};
  std::uint16_t port = reserved->number;
  KerberosFolder folder{port};
  KerberosConfig alice{.keytab = folder.path("alice.keytab")};
  std::optional<Process> kdc;
  std::mutex mutex;
  std::string log;
};

TEST_CASE_METHOD(Rig, "One ticket serves all logins of an application, also while the KDC is down", "[kdc]") {
  client::bind_to_one_cluster(folder.config);
  const SaslMechanismFactory login = folder.open(alice).value();
  for (const char* host : {"localhost", "LocalHost.", "localhost"}) CHECK(log_in(login, host) == "");
  CHECK(logged("for kafka/localhost@OWN.TEST") == 1);
  CHECK_FALSE(std::filesystem::exists(folder.path("ccache")));

  kdc.reset();
  CHECK(log_in(folder.open(alice).value()) == "");
  CHECK_THAT(log_in(login, "other"), mentions("retry: the KDC is unreachable"));
  clock.advance(23h);
  CHECK_THAT(log_in(login, "other"), mentions("retry: the KDC is unreachable"));
  wait_until([&] { return !warnings().empty(); });
  CHECK_THAT(warnings(), mentions("cannot renew the Kerberos ticket for localhost"));
  CHECK(log_in(login) == "");

  for (int day = 0; day < 3; ++day) {
    clock.advance(24h);
    CHECK_THAT(log_in(login), mentions("retry: the KDC is unreachable"));
  }
  start();
  wait_until([&] { return log_in(login).empty(); });
}

TEST_CASE_METHOD(Rig, "Tickets are renewed before they end, with no login to prompt it", "[kdc]") {
  administer({"modify_principal", "-maxlife", "10s", "alice"});
  const bool has_keytab = GENERATE(true, false);
  if (!has_keytab) output_of({{"kinit", "-r", "1h", "-kt", alice.keytab, "alice"}});
  const auto cache = [&] { return run({{"klist"}}).out; };
  const std::string before = cache();
  const SaslMechanismFactory login = folder.open(has_keytab ? alice : KerberosConfig{}).value();
  REQUIRE(log_in(login) == "");
  // The third comes after the end of the first.
  wait_until([&] { return logged("for kafka/localhost@OWN.TEST") >= 3; });
  kdc->signal(SIGSTOP);
  CHECK(log_in(login) == "");
  kdc->signal(SIGCONT);
  CHECK(cache() == before);
}

TEST_CASE_METHOD(Rig, "A stale keytab is fatal at first, and later may be replaced in time", "[kdc]") {
  const SaslMechanismFactory login = folder.open(alice).value();
  REQUIRE(log_in(login) == "");
  administer({"ktadd", "-k", folder.path("new.keytab"), "alice"});
  CHECK_THAT(log_in(folder.open(alice).value()), mentions("fatal: the key for alice@OWN.TEST") && mentions("is stale"));

  clock.advance(25h);
  CHECK_THAT(log_in(login), mentions("retry: ") && mentions("is stale"));
  clock.advance(6min);
  CHECK_THAT(log_in(login), mentions("fatal: ") && mentions("is stale"));
  std::filesystem::rename(folder.path("new.keytab"), alice.keytab);
  clock.advance(1min);
  CHECK(log_in(login) == "");
}

TEST_CASE_METHOD(Rig, "A ticket that a broker refuses is replaced", "[kdc]") {
  const SaslMechanismFactory login = folder.open(alice).value();
  REQUIRE(log_in(login) == "");
  std::filesystem::remove(folder.path("kafka.keytab"));
  administer({"ktadd", "-k", folder.path("kafka.keytab"), "kafka/localhost"});
  CHECK(log_in(login) == "the broker refused the ticket");
  wait_until([&] { return log_in(login).empty(); });
}

TEST_CASE_METHOD(Rig, "A service must be known, prove itself and demand no layer", "[kdc]") {
  CHECK_THAT(log_in(folder.open(alice).value(), "127.0.0.1"),
             mentions("fatal: the KDC does not know the service principal kafka/127.0.0.1"));
  const SaslMechanismFactory login = folder.open(alice).value();
  for (const char* forged : {"", "junk"}) {
    const auto mechanism = login("localhost");
    REQUIRE(mechanism->respond({}, {}));
    CHECK_THAT(verdict_of(mechanism->respond(forged, {})), mentions("fatal: the broker did not prove"));
  }
  const auto mechanism = login("localhost");
  Acceptor broker(folder.path("kafka.keytab"));
  REQUIRE(mechanism->respond(broker.accept(mechanism->respond({}, {})->value()), {}));
  CHECK_THAT(verdict_of(mechanism->respond(broker.wrap("\4\1\0\0"s), {})), mentions("demands a SASL security layer"));
}

}  // namespace
}  // namespace weir::test::own_kdc
