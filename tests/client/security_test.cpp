#include "client/src/security/security.hpp"

#include "client/src/connection/connection.hpp"
#include "client/src/security/mechanisms.hpp"
#include "client/src/security/scram.hpp"
#include "protocol/src/messages/heartbeat.hpp"
#include "protocol/src/messages/sasl.hpp"
#include "tests/client/fake_transport.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using namespace client;
using namespace protocol;

std::string answer(SaslMechanism& mechanism, std::string_view challenge = {}) {
  const auto response = mechanism.respond(challenge, {});
  return response ? response->value_or("done") : "refused: " + response.error().cause();
}

// The example of RFC 7677.
constexpr std::string_view server_first =
    "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096";

std::unique_ptr<SaslMechanism> started_scram(const std::string& password = "pencil") {
  auto scram = make_scram(ScramHash::sha256, "user", password, "rOprNGfwEbeRWgbNEkqO");
  CHECK(answer(*scram) == "n,,n=user,r=rOprNGfwEbeRWgbNEkqO");
  return scram;
}

TEST_CASE("SCRAM gives the messages of the RFC, escapes names and leaves passwords alone", "[security]") {
  const auto scram = started_scram();
  CHECK(answer(*scram, server_first) ==
        "c=biws,r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=");
  CHECK(answer(*scram, "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=") == "done");

  CHECK(answer(*make_scram(ScramHash::sha512, "a=2C,b", "p", "x")) == "n,,n=a=3D2C=2Cb,r=x");
  CHECK(answer(*make_scram(ScramHash::sha512, "a", "p")) != answer(*make_scram(ScramHash::sha512, "a", "p")));
  // SASLprep would drop the soft hyphen.
  CHECK(answer(*started_scram("pen\u00ADcil"), server_first) != answer(*started_scram(), server_first));
}

TEST_CASE("SCRAM refuses a broker that does not prove itself", "[security]") {
  CHECK_THAT(answer(*started_scram(), "r=other,s=c2FsdA==,i=4096"), mentions("nonce does not start"));
  const std::string start = "r=rOprNGfwEbeRWgbNEkqOx,s=c2FsdA==,i=";
  for (const char* count : {"4095", "-1", "2000000000"}) {
    CHECK_THAT(answer(*started_scram(), start + count), mentions("iterations"));
  }
  for (const std::string& broken : {""s, start, start + "4096x", "m=x," + start + "4096"}) {
    CHECK_THAT(answer(*started_scram(), broken), mentions("malformed"));
  }
  for (const char* last : {"v=7rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=", "v=6rri", "v=", "", "e=unknown-user"}) {
    const auto scram = started_scram();
    answer(*scram, server_first);
    CHECK_THAT(answer(*scram, last), mentions("refused: the broker"));
  }
}

TEST_CASE("OAUTHBEARER frames its token and acknowledges a refusal", "[security]") {
  const auto with = [](const OAuthToken& token) {
    const auto callback = [token](const std::stop_token&) { return token; };
    return choose_mechanism({.sasl = {.mechanism = "oauthbearer", .token_callback = callback}}, {}).value()("host");
  };
  const auto accepted = with({"a.b.c\n"});
  CHECK(answer(*accepted) == "n,,\1auth=Bearer a.b.c\1\1");
  CHECK(answer(*accepted) == "done");

  const auto refused = with({"t", {{"pool", "p 1"}}});
  CHECK(answer(*refused) == "n,,\1auth=Bearer t\1pool=p 1\1\1");
  CHECK(answer(*refused, R"({"status":"invalid_token"})") == "\1");
  CHECK_THAT(answer(*refused), mentions("refused the token"));

  for (const OAuthToken& bad : {OAuthToken{}, {"hunter2\1x=y"}, {"t", {{"auth", "x"}}}, {"t", {{"a", "hunter2\1"}}}}) {
    CHECK_THAT(answer(*with(bad)), mentions("refused") && !mentions("hunter2"));
  }
}

/// One connection that logs in with tokens "t1", "t2" and so on, and a worker that the test can stop.
struct LoginRig : Worker {
  LoginRig() {
    fake.versions.api_keys.push_back({17, 0, 1});
    fake.versions.api_keys.push_back({36, 0, 2});
  }

  Result<void> post(Job job) override {
    jobs.push_back(std::move(job));
    return {};
  }

  void send(Millis timeout = 1s) {
    connection.enqueue({.timeout = timeout}, std::make_unique<TypedCall<HeartbeatRequest>>(HeartbeatRequest{}, nullptr),
                       fake.clock);
    run();
  }

  void run(Millis later = 0ms) {
    fake.clock += later;
    for (int turn = 0; turn < 5; ++turn) {
      if (const auto polled = connection.poll(fake.clock); !polled) {
        failure = polled.error().message();
        connection.close(polled.error(), fake.clock);
      }
      for (; !is_stalled && !jobs.empty(); jobs.pop_front()) jobs.front()({});
    }
    CHECK(connection.next_deadline() > fake.clock);
  }

  /// Answers the only request that waits, which must be of this type.
  template <class Request>
  Request serve(const typename Request::Response& response = {}) {
    REQUIRE(waiting() == 1);
    const Received request = fake.wires.back().take();
    REQUIRE(request.api_key == Request::api_key);
    if (Request::api_key == ApiKey::sasl_handshake) CHECK(request.version == 1);
    fake.wires.back().send(request.answer(response));
    run();
    return request.as<Request>();
  }

  std::string log_in(Millis lifetime) {
    CHECK(serve<SaslHandshakeRequest>().mechanism == "OAUTHBEARER");
    return serve<SaslAuthenticateRequest>({.session_lifetime_ms = lifetime.count()}).auth_bytes;
  }

  /// A connection whose first request has been answered.
  void start(Millis lifetime) {
    send();
    CHECK_THAT(log_in(lifetime), mentions("Bearer t1"));
    serve<HeartbeatRequest>();
  }

  std::size_t waiting() const { return fake.wires.back().requests.size(); }

  int tokens = 0;
  ClientConfig config{.security_protocol = SecurityProtocol::sasl_plaintext,
                      .sasl = {.mechanism = "OAUTHBEARER", .token_callback = [this](const auto&) {
                                 return OAuthToken{"t" + std::to_string(++tokens)};
                               }}};
  Security security = Security::load(config, {}).value();
  FakeTransport fake;
  ConnectionContext context{config, security, fake, *this, [] {}, BufferPool(0)};
  Connection connection{context, {"broker", 1}};
  std::deque<Job> jobs;
  bool is_stalled = false;
  std::string failure;
};

TEST_CASE_METHOD(LoginRig, "A session is renewed near its end, between requests, with a new token", "[security]") {
  start(100s);
  run(84s);
  send();
  serve<HeartbeatRequest>();
  CHECK(tokens == 1);
  run(2s);
  // The first starts the renewal and goes ahead of it.
  send();
  send();
  serve<HeartbeatRequest>();
  CHECK_THAT(log_in(100s), mentions("Bearer t2"));
  serve<HeartbeatRequest>();
  CHECK(fake.wires.size() == 1);
}

TEST_CASE_METHOD(LoginRig, "A token that was fetched before an idle spell is not sent after it", "[security]") {
  start(100s);
  run(86s);
  send();
  serve<HeartbeatRequest>();
  CHECK(tokens == 2);
  run(8min);
  send();
  CHECK_THAT(log_in(100s), mentions("Bearer t3"));
  serve<HeartbeatRequest>();
}

TEST_CASE_METHOD(LoginRig, "A session without a lifetime is never renewed", "[security]") {
  start(0s);
  run(8min);
  send();
  serve<HeartbeatRequest>();
}

TEST_CASE_METHOD(LoginRig, "Nothing is written behind a request that may be held past the session", "[security]") {
  start(100s);
  send(5min);
  send();
  run(4min);
  serve<HeartbeatRequest>();
  log_in(100s);
  serve<HeartbeatRequest>();
  CHECK(failure == "");
}

TEST_CASE_METHOD(LoginRig, "Requests pass a slow token callback for as long as the session allows", "[security]") {
  start(100s);
  is_stalled = true;
  run(86s);
  send();
  serve<HeartbeatRequest>();
  run(5s);
  send();
  CHECK(waiting() == 0);
  run(10s);
  CHECK_THAT(failure, mentions("token callback"));
}

TEST_CASE_METHOD(LoginRig, "Even the shortest sessions make progress, with a second between renewals", "[security]") {
  start(1ms);
  run(5ms);
  send();
  log_in(1ms);
  serve<HeartbeatRequest>();
  run(5ms);
  send();
  CHECK(waiting() == 0);
  run(995ms);
  serve<SaslHandshakeRequest>();
  serve<SaslAuthenticateRequest>({.error_code = ErrorCode::sasl_authentication_failed, .error_message = "revoked"});
  CHECK_THAT(failure, mentions("renewed") && mentions("revoked"));
}

TEST_CASE("TLS names a host in its greeting, but not an address or a final dot", "[security]") {
  struct Recorder final : Socket {
    explicit Recorder(std::string& into) : written(into) {}
    Result<bool> is_connected() override { return true; }
    Result<std::size_t> read(std::span<char>, std::size_t) override { return 0; }
    Result<std::size_t> write(std::string_view bytes) override { return written += bytes, bytes.size(); }
    std::string& written;
  };
  const TlsContext tls = TlsContext::load({}).value();
  const auto greeting = [&](const std::string& host) {
    std::string bytes;
    CHECK(!tls.wrap(std::make_unique<Recorder>(bytes), host, [] {})->is_connected().value());
    return bytes;
  };
  // The name follows its length.
  CHECK(greeting("kafka.example.").find("\0\15kafka.example"s) != std::string::npos);
  CHECK(greeting("127.0.0.1").find("127.0.0.1") == std::string::npos);
  CHECK(greeting("fe80::1%lo").find("fe80::1") == std::string::npos);
}

Result<ClientConfig> from_file(const std::string& text) {
  return ClientConfig::from_properties(Properties::parse(text, "app.properties").value());
}

const std::string plain_module = "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule ";
const std::string oauth_module =
    "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required ";

TEST_CASE("The login is read from JAAS as Java reads it, and the later setting wins", "[security]") {
  const auto login = [](const std::string& text) {
    const SaslConfig sasl = from_file("security.protocol=SASL_SSL\n" + text).value().sasl;
    return sasl.username + "|" + sasl.password;
  };
  CHECK(login(plain_module + "required \\\n  username=\"a b\" \\\n  password=\"x=y;'//\";") == "a b|x=y;'//");
  CHECK(login(plain_module + "REQUIRED username = 'a' /* c */ password=p-1 serviceName=kafka ; ") == "a|p-1");
  CHECK(login(plain_module + R"(required username="a" password="\\"\\\\\\t\\101";)") == "a|\"\\\tA");
  CHECK(login(plain_module + "required\u00A0username=a\u00A0password='\u00A0';") == "a|\u00A0");
  CHECK(login(plain_module + "required username=a password=b user_a=b user_c=d;") == "a|b");
  const std::string jaas = plain_module + "required username=a password=b;\n";
  CHECK(login(jaas + "sasl.password=c") == "a|c");
  CHECK(login("sasl.password=c\n" + jaas) == "a|b");
}

TEST_CASE("A key wins over a JAAS option, whichever comes first", "[security]") {
  std::vector<std::string> lines{
      oauth_module + "clientId=a clientSecret=b extension_x=1 extension_y=1 awsRoleArn=r ssl.truststore.password=p;",
      "https.ca.location=ca.pem", "sasl.oauthbearer.client.id=c", "sasl.oauthbearer.extensions=y=2, z=a=b",
      "sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler"};
  const OidcConfig expected{.client_id = "c",
                            .client_secret = "b",
                            .extensions = {{"x", "1"}, {"y", "2"}, {"z", "a=b"}},
                            .ssl = {.truststore_location = "ca.pem", .truststore_password = "p"}};
  std::ranges::sort(lines);
  do {
    std::string text = "security.protocol=SASL_SSL";
    for (const std::string& line : lines) text += '\n' + line;
    const SaslConfig sasl = from_file(text).value().sasl;
    CHECK((sasl.oidc == expected && sasl.aws == AwsConfig{.signs_tokens = true, .role_arn = "r"}));
  } while (std::ranges::next_permutation(lines).found);
}

TEST_CASE("A Kerberos login is read in each spelling, and needs no mechanism", "[security]") {
  const auto login = [](const std::string& text) {
    const SaslConfig sasl = from_file("security.protocol=SASL_SSL\n" + text).value().sasl;
    const KerberosConfig& it = sasl.kerberos;
    return sasl.mechanism + "|" + it.service_name + "|" + it.principal + "|" + it.keytab + "|" + it.ticket_cache;
  };
  const std::string sun = "sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required ";
  CHECK(login(sun + "useKeyTab=true storeKey=true keyTab='/k' principal='a@B' serviceName=s;") == "GSSAPI|s|a@B|/k|");
  CHECK(login(sun + "useTicketCache=true renewTGT=true ticketCache='/c' keyTab='/k';") == "GSSAPI|kafka|||/c");
  CHECK(login("sasl.kerberos.service.name=t\n" + sun + "serviceName=s;") == "GSSAPI|t|||");
  CHECK(login("sasl.jaas.config=com.ibm.security.auth.module.Krb5LoginModule required credsType=both "
              "useKeytab='file:///k' principal=a;") == "GSSAPI|kafka|a|/k|");
  CHECK(login("sasl.kerberos.keytab=/k\nsasl.kerberos.principal=a") == "GSSAPI|kafka|a|/k|");
  CHECK(login("sasl.kerberos.service.name=kafka\nsasl.mechanism=PLAIN") == "PLAIN|kafka|||");
}

TEST_CASE("A security setting that cannot be honoured says what to do, and shows no secret", "[security]") {
  const std::string sasl = "security.protocol=sasl_plaintext\n";
  for (const auto& [text, advice] : std::vector<std::pair<std::string, std::string>>{
           {plain_module + "required password=\"hunter2\"", "app.properties:1: sasl.jaas.config is set, but"},
           {plain_module + "required\n password=\"hunter2\";", "backslash"},
           {plain_module + "required password=\"hunter2;", "quote is not closed"},
           {plain_module + "required password=\u201Chunter2\u201D;", "typographic"},
           {plain_module + "required password=my hunter2;", "name=\"value\""},
           {plain_module + "password=hunter2;", "\"required\" is missing"},
           {plain_module + "required clientSecret=hunter2;", "the option \"clientSecret\" is not one"},
           {plain_module + "required password=a hunter2=b;", "option number 2"},
           {plain_module + "required tokenauth=true;", "delegation tokens"},
           {"sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true;", "add keyTab"},
           {oauth_module + "oauth.read.timeout.seconds=hunter2;", "oauth.read.timeout.seconds must be an integer"},
           {oauth_module + "ssl.keystore.key=hunter2;", "one key and one certificate chain"},
           {"sasl.jaas.config=hunter2", "custom_mechanism"},
           {"sasl.client.callback.handler.class=a.B", "token_callback"},
           {"sasl.client.callback.handler.class=a.B\nsasl.login.class=", "token_callback"},
           {"ssl.provider=a\nssl.engine.location=", "OpenSSL"},
           {"ssl.curves.list=a\nssl.sigalgs.list=", "OpenSSL"},
           {"security.protocol=SSL\nssl.cipher.suites=aNULL:@SECLEVEL=0", "no known suite"},
           {"security.protocol=SSL\nssl.cipher.suites=eNULL:@SECLEVEL=0", "no known suite"},
           {sasl + "sasl.mechanism=gssapi", "Kerberos needs the library weir::logins"},
           {"sasl.oauthbearer.token.endpoint.url=hunter2", "security.protocol is empty"},
           {"sasl.oauthbearer.jwt.retriever.class=a.B", "token_callback"},
           {"sasl.oauthbearer.metadata.authentication.type=azure_imds", "token_callback"},
           {"sasl.oauthbearer.extensions=hunter2", "name=value"},
           {"sasl.oauthbearer.scope=a\\\nsasl.oauthbearer.assertion.private.key.passphrase=hunter2", "backslash"},
           {"sasl.login.refresh.window.factor=nan", "from 0.5 to 1"},
           {"ssl.enabled.protocols=TLSv1.1", "TLSv1.2"},
           {"ssl.keystore.type=PKCS11", "PKCS12"},
           {"ssl.key.pem=hunter2", "one key and one certificate chain"},
           {"bootstrap.servers=a,SASL_SSL://b\nsecurity.protocol=SSL", "scheme"},
           {"bootstrap.servers=EXTERNAL_TLS://b", "security.protocol is empty"},
           {sasl, "sasl.mechanism is not set"},
           {sasl + "sasl.mechanisms=SCRAM", "custom_mechanism"},
           {sasl + "sasl.mechanism=AWS_MSK_IAM", "IAM needs the library weir::logins"},
           {sasl + "sasl.mechanism=OAUTHBEARER\n" + oauth_module + "oauth.access.token=hunter2;",
            "OIDC needs the library weir::logins"},
           {sasl + "sasl.mechanism=OAUTHBEARER", "token_callback"},
           {sasl + "sasl.mechanism=PLAIN\nsasl.password=hunter2", "no user name"},
       }) {
    CAPTURE(text);
    const auto config = from_file(text);
    const auto security = config ? Security::load(*config, {}) : config.error();
    REQUIRE(!security);
    CHECK_THAT(security.error().message(), mentions("INVALID_CONFIG") && mentions(advice) && !mentions("hunter2"));
  }
  CHECK(from_file("bootstrap.servers=sasl_ssl://a,INTERNAL://b\nsecurity.protocol=SASL_SSL"));
  CHECK(from_file("security.protocol=SSL\nsasl.mechanism=GSSAPI"));
  CHECK(TlsContext::load({.cipher_suites = {"ALL:@SECLEVEL=0"}}));

  ClientConfig unused = from_file("security.protocol=PLAINTEXT\nsasl.username=a\nssl.ca.location=ca.pem").value();
  int warnings = 0;
  unused.log_sink = [&](const LogEvent&) { ++warnings; };
  CHECK(Security::load(unused, Logger(unused, "test")));
  CHECK(warnings == 2);
}

}  // namespace
}  // namespace weir::test
