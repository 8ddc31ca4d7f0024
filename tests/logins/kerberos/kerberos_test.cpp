#include <array>
#include <chrono>
#include <ctime>
#include <filesystem>
#include <future>
#include <thread>

#include <poll.h>

#include "logins/src/kerberos/krb5.hpp"
#include "tests/logins/kerberos/kerberos_rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::kerberos {
namespace {

using namespace std::chrono_literals;
using namespace logins::kerberos;

/// Just enough for libkrb5 to send it to a KDC.
std::string ticket_in_der() {
  const auto der = [](int tag, const std::string& content) {
    return std::string{static_cast<char>(tag), static_cast<char>(content.size())} + content;
  };
  const std::string name = der(0xA0, der(2, "\1")) + der(0xA1, der(0x30, der(0x1B, "krbtgt")));
  const std::string sealed = der(0xA0, der(2, "\21")) + der(0xA2, der(4, "x"));
  return der(0x61, der(0x30, der(0xA0, der(2, "\5")) + der(0xA1, der(0x1B, "OWN.TEST")) + der(0xA2, der(0x30, name)) +
                                 der(0xA3, der(0x30, sealed))));
}

/// Made-up keys and tickets, and a KDC that says what the test wants.
struct Rig {
  void parse(const std::string& name, Principal& into) const {
    REQUIRE(krb5_parse_name(library, name.c_str(), into.out()) == 0);
  }

  std::string add_key(const std::string& name) {
    Principal principal(library);
    parse(name, principal);
    krb5_keytab_entry entry{0, principal.get(), 0, 7, key};
    Held<krb5_keytab, krb5_kt_close> keytab(library);
    REQUIRE(krb5_kt_resolve(library, folder.path("keytab").c_str(), keytab.out()) == 0);
    REQUIRE(krb5_kt_add_entry(library, keytab.get(), &entry) == 0);
    return folder.path("keytab");
  }

  void cache_ticket(const std::string& server_name, int seconds_left) {
    Principal user(library);
    Principal server(library);
    parse("alice", user);
    parse(server_name, server);
    krb5_creds ticket{};
    ticket.client = user.get();
    ticket.server = server.get();
    ticket.keyblock = key;
    std::string encoded = ticket_in_der();
    ticket.ticket = {0, static_cast<unsigned>(encoded.size()), encoded.data()};
    ticket.times.endtime = static_cast<krb5_timestamp>(std::time(nullptr) + seconds_left);
    Held<krb5_ccache, krb5_cc_close> cache(library);
    REQUIRE(krb5_cc_default(library, cache.out()) == 0);
    REQUIRE(krb5_cc_initialize(library, cache.get(), user.get()) == 0);
    REQUIRE(krb5_cc_store_cred(library, cache.get(), &ticket) == 0);
  }

  std::string refusal_by_kdc(krb5_error_code code, std::string text = {}) const {
    Principal server(library);
    parse("krbtgt/OWN.TEST", server);
    krb5_error error{};
    error.error = static_cast<krb5_ui_4>(code - ERROR_TABLE_BASE_krb5);
    error.server = server.get();
    error.text = {0, static_cast<unsigned>(text.size()), text.data()};
    Held<krb5_data, krb5_free_data_contents> packet(library);
    REQUIRE(krb5_mk_error(library, &error, packet.out()) == 0);
    return {packet.get().data, packet.get().length};
  }

  bool is_asked_within(std::chrono::milliseconds time) const {
    pollfd request{kdc.descriptor, POLLIN, 0};
    return ::poll(&request, 1, static_cast<int>(time.count())) == 1;
  }

  /// Gives every request this answer, for as long as the result lives.
  std::jthread answer_with(std::string packet) const {
    return std::jthread([this, packet = std::move(packet)](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        if (!is_asked_within(10ms)) continue;
        sockaddr from{};
        socklen_t size = sizeof from;
        ::recvfrom(kdc.descriptor, nullptr, 0, 0, &from, &size);
        ::sendto(kdc.descriptor, packet.data(), packet.size(), 0, &from, size);
      }
    });
  }

  std::string problem(const KerberosConfig& config) {
    const auto opened = folder.open(config);
    CHECK((opened || opened.error().code() == ErrorCode::invalid_config));
    return verdict_of(opened);
  }

  std::string first_message(const KerberosConfig& config) {
    return verdict_of(folder.open(config).value()("localhost")->respond({}, {}));
  }

  UdpPort kdc;
  KerberosFolder folder{kdc.number};
  Context context = Context::open().value();
  krb5_context library = context.get();
  std::array<krb5_octet, 16> key_bytes{};
  krb5_keyblock key{0, ENCTYPE_AES128_CTS_HMAC_SHA1_96, 16, key_bytes.data()};
};

TEST_CASE_METHOD(Rig, "A keytab is checked on opening, without a KDC", "[kerberos]") {
  CHECK_THAT(problem({.keytab = folder.path("keytab")}),
             mentions("cannot read the keytab") && mentions("No such file"));
  for (const char* content : {"", "\5\2", "some text\n"}) {
    std::ofstream(folder.path("bad")) << content;
    CHECK_THAT(problem({.keytab = folder.path("bad")}), mentions("empty, damaged or no keytab"));
  }
  add_key("alice");
  const std::string keytab = add_key("app/host@OWN.TEST");
  for (const char* principal : {"", "alice", "alice@OWN.TEST", "app/host"}) {
    CHECK(problem({.principal = principal, .keytab = keytab}) == "");
  }
  CHECK(problem({.keytab = "FILE:" + keytab}) == "");
  CHECK_THAT(problem({.principal = "alice@own.test", .keytab = keytab}),
             mentions("no key for alice@own.test, but for alice@OWN.TEST, app/host@OWN.TEST"));
  CHECK_THAT(problem({.principal = "a@b@c", .keytab = keytab}), mentions("malformed"));
  CHECK_THAT(problem({.service_name = "kafka/host", .keytab = keytab}), mentions("sasl.kerberos.service.name"));
  CHECK_FALSE(is_asked_within(0ms));
}

TEST_CASE_METHOD(Rig, "A ticket cache is checked on opening, without a KDC", "[kerberos]") {
  CHECK_THAT(problem({}), mentions("ccache\" has no ticket") && mentions("kinit"));
  cache_ticket("krbtgt/OWN.TEST", -10);
  CHECK_THAT(problem({}), mentions("an expired ticket for alice@OWN.TEST") && mentions("kinit"));
  cache_ticket("kafka/localhost", 600);
  CHECK_THAT(problem({}), mentions("no ticket that grants others"));
  cache_ticket("krbtgt/OWN.TEST", 600);
  CHECK(problem({}) == "");
  CHECK(problem({.principal = "alice", .ticket_cache = folder.path("ccache")}) == "");
  CHECK_THAT(problem({.principal = "bob"}), mentions("no ticket for bob@OWN.TEST, but for alice@OWN.TEST"));
  CHECK_THAT(problem({.ticket_cache = folder.path("other")}), mentions("has no ticket"));
  CHECK_FALSE(is_asked_within(0ms));
}

TEST_CASE_METHOD(Rig, "A KDC's verdict is fatal and explained, and its trouble is retried", "[kerberos]") {
  const std::string keytab = add_key("alice");
  const auto verdict = [&](std::string packet) {
    const std::jthread server = answer_with(std::move(packet));
    return first_message({.keytab = keytab});
  };
  for (const auto& [code, cause] : std::vector<std::pair<krb5_error_code, std::string>>{
           {KRB5KRB_AP_ERR_SKEW, "clock skew"},
           {KRB5KDC_ERR_PREAUTH_FAILED, "is stale: the KDC does not accept version 7"},
           {KRB5KDC_ERR_C_PRINCIPAL_UNKNOWN, "does not know the principal alice@OWN.TEST"},
           {KRB5KDC_ERR_CLIENT_REVOKED, "is locked"},
           {KRB5KDC_ERR_ETYPE_NOSUPP, "no encryption type"},
           {KRB5KDC_ERR_POLICY, "refused a ticket"}}) {
    CHECK_THAT(verdict(refusal_by_kdc(code)),
               mentions("fatal: ") && mentions(cause) && mentions("SASL_AUTHENTICATION_FAILED"));
  }
  CHECK_THAT(verdict(refusal_by_kdc(KRB5KRB_ERR_GENERIC)), mentions("fatal: the KDC refused"));
  CHECK_THAT(verdict(refusal_by_kdc(KRB5KRB_AP_ERR_REPEAT)), mentions("retry: "));
  CHECK_THAT(verdict("junk"), mentions("retry: the KDC gave no usable answer"));
  CHECK_THAT(first_message({.principal = "bob@OTHER.TEST", .keytab = add_key("bob@OTHER.TEST")}),
             mentions("fatal: the realm is unknown") && mentions("OTHER.TEST"));
  CHECK_FALSE(std::filesystem::exists(folder.path("ccache")));
}

TEST_CASE_METHOD(Rig, "A KDC's generic error is judged by its text", "[kerberos]") {
  cache_ticket("krbtgt/OWN.TEST", 600);
  const auto verdict = [&](const char* text) {
    const std::jthread server = answer_with(refusal_by_kdc(KRB5KRB_ERR_GENERIC, text));
    return first_message({});
  };
  CHECK_THAT(verdict("NO PREAUTH"), mentions("fatal: ") && mentions("requires_preauth"));
  CHECK_THAT(verdict("LOOKING_UP_SERVER"), mentions("retry: "));
}

TEST_CASE_METHOD(Rig, "A keytab or a ticket in place of its path is not shown", "[kerberos]") {
  for (const char* secret : {"BQIAAA/hunter2+A", "hunter2", "FILE:hunter2"}) {
    CHECK_THAT(problem({.keytab = secret}), mentions("not shown") && !mentions("hunter2"));
    CHECK_THAT(problem({.ticket_cache = secret}), mentions("not shown") && !mentions("hunter2"));
  }
}

TEST_CASE_METHOD(Rig, "A silent KDC holds up neither a login nor the close", "[kerberos]") {
  const KerberosConfig config{.keytab = add_key("alice")};
  SECTION("a login gives up") {
    folder.config.socket_connection_setup_timeout = 100ms;
    CHECK_THAT(first_message(config), mentions("retry: the KDC is unreachable: no answer within 50 ms"));
  }
  SECTION("a stop ends it") {
    const auto mechanism = folder.open(config).value()("localhost");
    const std::stop_source stop;
    auto response = std::async(std::launch::async, [&] { return mechanism->respond({}, stop.get_token()); });
    REQUIRE(is_asked_within(60s));
    std::stop_source(stop).request_stop();
    CHECK_THAT(verdict_of(response.get()), mentions("CANCELLED"));
  }
  // The login is closed. Its thread is still asking, or has not begun and never will.
  const std::jthread server = answer_with(refusal_by_kdc(KRB5KDC_ERR_POLICY));
  const auto has_thread = [] {
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
      if (std::string name; std::ifstream(task.path() / "comm") >> name && name == "weir-kerberos") return true;
    }
    return false;
  };
  for (const auto end = std::chrono::steady_clock::now() + 60s;
       has_thread() && std::chrono::steady_clock::now() < end;) {
    std::this_thread::sleep_for(5ms);
  }
  CHECK_FALSE(has_thread());
}

}  // namespace
}  // namespace weir::test::kerberos
