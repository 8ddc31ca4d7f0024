#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <fstream>
#include <future>
#include <map>
#include <mutex>

#include <weir/admin.hpp>
#include <weir/consumer.hpp>
#include <weir/producer.hpp>

#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Settings = std::map<std::string, std::string>;

// Far below the 60 s for which a client retries, and far above what a loaded machine needs.
constexpr auto soon = 30s;
constexpr auto session_lifetime = 5s;

std::string client_file(const std::string& name) { return secure_file(name + ".properties"); }

ClientConfig config_of(const std::string& name, const Settings& changes = {}) {
  Properties properties = Properties::load(client_file(name)).value();
  properties.set("log.level", "off");
  for (const auto& [key, value] : changes) properties.set(key, value);
  return ClientConfig::from_properties(properties).value();
}

std::string new_topic(std::string_view prefix = "secure") {
  std::string name = unique_name(prefix);
  Admin::open(config_of("ssl")).value().create_topic({.name = name, .partitions = 1}).value();
  return name;
}

std::string content_of(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

Consumer member_of(const std::string& group, const ClientConfig& client, const std::string& topic) {
  Consumer consumer =
      Consumer::open({.client = client, .group_id = group, .auto_offset_reset = OffsetReset::earliest}).value();
  consumer.subscribe({topic}).value();
  return consumer;
}

void check_connects(const ClientConfig& config) {
  const auto topics = Admin::open(config).value().list_topics(soon);
  CHECK((topics ? "" : topics.error().message()) == "");
}

template <class T>
Error error_of(const Result<T>& result) {
  if (result) throw std::runtime_error("the call has succeeded");
  return result.error();
}

/// Keeps what a client warns of, which includes every connection that breaks.
struct Warnings {
  ClientConfig watch(ClientConfig config) {
    config.log_level = LogLevel::warn;
    config.log_sink = [this](const LogEvent& event) {
      const std::scoped_lock lock(mutex);
      text.append(event.message).append("\n");
    };
    return config;
  }

  std::mutex mutex;
  std::string text;
};

TEST_CASE("Records make a round trip over every listener") {
  const std::string name =
      GENERATE("ssl", "mtls", "scram-only", "sasl-plaintext-plain", "sasl-plaintext-scram-sha-256",
               "sasl-plaintext-scram-sha-512", "sasl-plaintext-oauthbearer", "sasl-ssl-plain", "sasl-ssl-scram-sha-256",
               "sasl-ssl-scram-sha-512", "sasl-ssl-oauthbearer", "guest");
  CAPTURE(name);
  const std::string topic = new_topic("guest");
  ClientConfig config = config_of(name);
  // Small, so that TLS records are written and read in parts.
  config.send_buffer_bytes = 8 << 10;
  std::vector<std::string> sent;
  for (const std::size_t size : {0, 1, 4'000, 16'384, 70'000, 900'000, 900'001}) {
    std::string& value = sent.emplace_back(size, '\0');
    for (std::size_t i = 0; i < size; ++i) value[i] = static_cast<char>(i % 251);
  }

  Producer producer = Producer::open({.client = config}).value();
  for (const std::string& value : sent) producer.send({.topic = topic, .value = value}).value();
  producer.close().value();

  Consumer consumer = member_of(unique_name("guest"), config, topic);
  std::vector<std::string> received;
  for (const auto end = Clock::now() + 2 * soon; received.size() < sent.size() && Clock::now() < end;) {
    for (const RecordView& record : consumer.poll(1s).value()) received.emplace_back(record.value.value());
  }
  CHECK((received == sent));
  consumer.close().value();
}

TEST_CASE("The weir command takes its settings from a file, and -X wins") {
  const std::string weir = build_path("bin/weir");
  const std::string topic = new_topic();
  output_of({{weir, "produce", "-m30", "-F", client_file("mtls"), "-t", topic}, "one\ntwo\n"});
  CHECK(output_of({{weir, "consume", "-m30", "-F", client_file("sasl-ssl-oauthbearer"), "-t", topic, "-e"}}) ==
        "one\ntwo\n");
  CHECK_THAT(run({{weir, "consume", "-m30", "-Xsasl.password=x", "-F", client_file("scram-only"), "-t", topic}}).err,
             mentions("SASL_AUTHENTICATION_FAILED"));
  CHECK_THAT(run({{weir, "consume", "-F", "absent.properties", "-t", topic}}).err, mentions("absent.properties"));
}

struct Refusal {
  std::string file;
  Settings changes;
  ErrorCode code;
  std::string cause;
};

TEST_CASE("Every client reports a refusal at once, with its cause") {
  using enum ErrorCode;
  const Settings wrong_password{{"sasl.password", "hunter2"}};
  const std::string topic = new_topic();
  // clang-format off
  for (const Refusal& refusal : std::vector<Refusal>{
      {"sasl-ssl-plain", wrong_password, sasl_authentication_failed, "Invalid username or password"},
      {"sasl-plaintext-scram-sha-256", wrong_password, sasl_authentication_failed, "invalid credentials"},
      {"scram-only", {{"sasl.mechanism", "PLAIN"}}, unsupported_sasl_mechanism, "offers SCRAM-SHA-512"},
      {"ssl", {{"ssl.truststore.location", ""}}, tls_failed, "is not trusted"},
      {"expired", {}, tls_failed, "has expired"},
      {"wrong-host", {}, tls_failed, "not for the host name or address localhost"},
      {"mtls", {{"ssl.keystore.location", ""}}, tls_failed, "asks for a client certificate"},
      {"ssl", {{"security.protocol", "PLAINTEXT"}}, malformed_response, "speaks TLS"},
      {"scram-only", {{"security.protocol", "SASL_SSL"}}, tls_failed, "may be plaintext"},
      {"scram-only", {{"security.protocol", "PLAINTEXT"}}, sasl_authentication_failed, "may require SASL"},
      {"ssl", {{"security.protocol", "SASL_SSL"}, {"sasl.mechanism", "PLAIN"}, {"sasl.username", "alice"},
               {"sasl.password", "hunter2"}}, illegal_sasl_state, "does not use SASL"},
      {"guest", {}, topic_authorization_failed, topic},
  }) {
    // clang-format on
    CAPTURE(refusal.file, refusal.cause);
    const ClientConfig config = config_of(refusal.file, refusal.changes);
    const auto start = [&](const std::string& verb) {
      Command command{{build_path("bin/weir"), verb, "-m30", "-t", topic, "-F", client_file(refusal.file)}, "x\n"};
      for (const auto& [key, value] : refusal.changes) command.arguments.push_back("-X" + key + "=" + value);
      return Process(command);
    };
    const std::array commands{start("consume"), start("produce")};
    std::array calls{
        std::async([&] { return error_of(Admin::open(config).value().describe_topic(topic, soon)); }),
        std::async([&] { return error_of(Producer::open({.client = config})->send({.topic = topic}, {}, soon)); }),
        std::async([&] { return error_of(member_of(unique_name("guest"), config, topic).poll(soon)); }),
        std::async([&] {
          Consumer alone = Consumer::open({.client = config}).value();
          alone.assign({{topic, 0}}).value();
          return error_of(alone.poll(soon));
        }),
    };
    for (auto& call : calls) {
      const Error error = call.get();
      CHECK_THAT(error.message(), mentions(to_string(refusal.code)) && mentions(refusal.cause) && !mentions("hunter2"));
      CHECK(error.recovery() == Recovery::fatal);
    }
    for (const Process& command : commands) {
      const Outcome outcome = command.wait(soon);
      CHECK(outcome.exit_code == 1);
      CHECK_THAT(outcome.err, mentions(to_string(refusal.code)) && mentions(refusal.cause) && !mentions("hunter2"));
    }
  }
}

TEST_CASE("A group that an ACL denies is named") {
  const std::string topic = new_topic("guest");
  const Error error = error_of(member_of("closed-group", config_of("guest"), topic).poll(soon));
  CHECK_THAT(error.message(), mentions("GROUP_AUTHORIZATION_FAILED") && mentions("closed-group"));
  const Outcome outcome =
      run({{build_path("bin/weir"), "consume", "-m30", "-F", client_file("guest"), "-t", topic, "-G", "closed-group"}},
          soon);
  CHECK_THAT(outcome.err, mentions("GROUP_AUTHORIZATION_FAILED") && mentions("closed-group"));
}

TEST_CASE("The name that was dialled is checked, unless that is turned off") {
  const auto by_address = [](const std::string& name) {
    const std::string server = config_of(name).bootstrap_servers.at(0);
    return config_of(name, {{"bootstrap.servers", "SSL://127.0.0.1" + server.substr(server.find(':'))}});
  };
  check_connects(by_address("ssl"));
  CHECK_THAT(error_of(Admin::open(by_address("wrong-host"))->list_topics()).cause(), mentions("address 127.0.0.1"));
  check_connects(config_of("wrong-host", {{"ssl.endpoint.identification.algorithm", ""}}));
  check_connects(config_of("expired", {{"enable.ssl.certificate.verification", "false"}}));

  const Outcome with_system_store = run({.arguments = {build_path("bin/weir"), "consume", "-m30", "-et", new_topic(),
                                                       "-F", client_file("ssl"), "-Xssl.ca.location=probe"},
                                         .environment = {{"SSL_CERT_FILE", secure_file("ca.pem")}}});
  CHECK(with_system_store.err == "");
}

TEST_CASE("Keys and certificates are read in every form, and checked on opening") {
  const auto file = secure_file;
  output_of(
      {{"openssl", "pkcs8", "-topk8", "-in", file("alice.key"), "-passout", "pass:hunter2", "-out", file("8.key")}});
  output_of(
      {{"openssl", "ec", "-aes128", "-in", file("alice.key"), "-passout", "pass:hunter2", "-out", file("ec.key")}});
  output_of({{"openssl", "req", "-x509", "-key", file("alice.key"), "-subj", "/CN=alice", "-out", file("self.pem")}});
  std::ofstream(file("both.pem")) << content_of(file("ca.pem")) << content_of(file("8.key"))
                                  << content_of(file("alice.pem"));
  const auto keytool = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"keytool", "-J-XX:TieredStopAtLevel=1"});
    arguments.emplace_back("-noprompt");
    output_of({arguments});
  };
  for (const std::string type : {"PKCS12", "JKS"}) {
    keytool({"-importcert", "-file", file("ca.pem"), "-keystore", file("trust." + type), "-storetype", type,
             "-storepass", "hunter2"});
  }
  keytool({"-importkeystore", "-J-Dkeystore.pkcs12.legacy", "-srckeystore", file("alice.p12"), "-srcstorepass",
           "store-secret", "-destkeystore", file("java8.p12"), "-deststorepass", "store-secret"});
  keytool({"-importkeystore", "-srckeystore", file("alice.p12"), "-srcstorepass", "store-secret", "-destkeystore",
           file("alice.jks"), "-deststoretype", "JKS", "-deststorepass", "store-secret", "-destkeypass", "hunter2"});
  const auto on_one_line = [&](std::string_view name) {
    std::string text = content_of(file(name));
    std::ranges::replace(text, '\n', ' ');
    return text;
  };
  const auto mutual = [](Settings settings) {
    settings.insert({{"ssl.keystore.location", ""}, {"ssl.keystore.password", ""}});
    return config_of("mtls", settings);
  };
  const auto pair = [&](std::string_view key, std::string_view certificate, const std::string& password = "") {
    return mutual({{"ssl.key.location", file(key)},
                   {"ssl.certificate.location", file(certificate)},
                   {"ssl.key.password", password}});
  };
  const auto trusting = [&](std::string_view store, const std::string& password = "") {
    return config_of("ssl", {{"ssl.truststore.location", file(store)}, {"ssl.truststore.password", password}});
  };

  check_connects(pair("8.key", "alice.pem", "hunter2"));
  check_connects(pair("ec.key", "alice.pem", "hunter2"));
  check_connects(mutual({{"ssl.keystore.location", file("both.pem")}, {"ssl.key.password", "hunter2"}}));
  check_connects(config_of("mtls", {{"ssl.keystore.location", file("java8.p12")}}));
  check_connects(mutual({{"ssl.keystore.key", on_one_line("alice.key")},
                         {"ssl.certificate.pem", content_of(file("alice.pem"))},
                         {"ssl.truststore.location", ""},
                         {"ssl.truststore.certificates", on_one_line("ca.pem")}}));
  check_connects(trusting("trust.PKCS12", "hunter2"));
  check_connects(trusting("trust.JKS", "hunter2"));
  check_connects(config_of("mtls", {{"ssl.keystore.location", file("alice.jks")}, {"ssl.key.password", "hunter2"}}));
  check_connects(trusting("broker.pem"));
  check_connects(config_of("mtls", {{"ssl.enabled.protocols", "TLSv1.2,TLSv1.1,TLSv1"}}));
  for (const char* suite : {"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", "TLS_AES_128_GCM_SHA256", "ECDHE+AESGCM"}) {
    check_connects(config_of("ssl", {{"ssl.cipher.suites", suite}}));
  }
  CHECK_THAT(error_of(Admin::open(pair("alice.key", "self.pem"))->list_topics(soon)).cause(),
             mentions("did not accept the client certificate"));

  const auto problem = [](const ClientConfig& config) {
    const Error error = error_of(Admin::open(config));
    CHECK(error.code() == ErrorCode::invalid_config);
    CHECK_THAT(error.cause(), !mentions("hunter") && !mentions("BEGIN"));
    return error.cause();
  };
  CHECK_THAT(problem(config_of("ssl", {{"ssl.ca.location", "absent.pem"}})),
             mentions("ssl.ca.location") && mentions("absent.pem") && mentions("No such file"));
  CHECK_THAT(problem(trusting("trust.JKS", "hunter3")), mentions("ssl.truststore.password is wrong"));
  CHECK_THAT(problem(trusting("trust.PKCS12", "hunter3")), mentions("ssl.truststore.password is wrong"));
  CHECK_THAT(problem(trusting("trust.PKCS12")), mentions("ssl.truststore.password is not set"));
  CHECK_THAT(problem(trusting("ssl.properties")), mentions("neither PEM nor PKCS#12"));
  CHECK_THAT(problem(trusting("alice.key")), mentions("no certificate"));
  CHECK_THAT(problem(config_of("ssl", {{"ssl.ca.pem", on_one_line("ca.pem").substr(0, 200)}})), mentions("damaged"));
  CHECK_THAT(problem(pair("8.key", "alice.pem", "hunter3")), mentions("ssl.key.password is wrong"));
  CHECK_THAT(problem(pair("ec.key", "alice.pem")), mentions("ssl.key.password is not set"));
  CHECK_THAT(problem(pair("alice.pem", "alice.pem")), mentions("ssl.key.location") && mentions("no private key"));
  CHECK_THAT(problem(pair("alice.key", "broker.pem")), mentions("belongs to the private key"));
  CHECK_THAT(problem(pair("expired.key", "expired.pem")), mentions("has expired"));
  CHECK_THAT(problem(mutual({{"ssl.keystore.location", on_one_line("alice.key")}})), mentions("must be a path"));
  CHECK_THAT(problem(config_of("ssl", {{"ssl.cipher.suites", "NONSENSE"}})), mentions("ssl.cipher.suites"));
}

/// PLAIN once more, as an application would write it.
class OwnPlain final : public SaslMechanism {
 public:
  Result<std::optional<std::string>> respond(std::string_view, const std::stop_token&) override {
    return std::exchange(message_, std::nullopt);
  }

 private:
  std::optional<std::string> message_ = std::string{'\0'} + "alice" + '\0' + "alice-secret";
};

ClientConfig counting_logins(std::atomic<int>& logins) {
  ClientConfig config = config_of("sasl-ssl-plain", {{"sasl.password", ""}});
  config.sasl.custom_mechanism = [&logins](const std::string&) {
    ++logins;
    return std::make_unique<OwnPlain>();
  };
  return config;
}

TEST_CASE("A token callback may fail, throw or block, and holds up nobody else") {
  ClientConfig config = config_of("sasl-ssl-oauthbearer");
  const auto failure_with = [&](TokenCallback callback) {
    config.sasl.token_callback = std::move(callback);
    return error_of(Admin::open(config)->list_topics(soon)).message();
  };
  CHECK_THAT(failure_with([](const auto&) { return OAuthToken{"hunter2.e30."}; }),
             mentions("SASL_AUTHENTICATION_FAILED") && mentions("invalid_token") && !mentions("hunter2"));
  int calls = 0;
  CHECK_THAT(failure_with([&](const auto&) -> Result<OAuthToken> {
               if (++calls < 3) return Error(ErrorCode::timed_out, "the issuer is slow");
               throw std::runtime_error("no issuer");
             }),
             mentions("CALLBACK_FAILED") && mentions("no issuer"));

  std::promise<void> entered;
  config.network_thread = start_network_thread().value();
  config.sasl.token_callback = [&](const std::stop_token& stop) {
    entered.set_value();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait(lock, stop, [] { return false; });
    return OAuthToken{};
  };
  Consumer blocked = Consumer::open({.client = config}).value();
  blocked.assign({{"any", 0}}).value();
  CHECK(blocked.poll(0s));
  REQUIRE(entered.get_future().wait_for(soon) == std::future_status::ready);
  ClientConfig neighbour = config_of("scram-only");
  neighbour.network_thread = config.network_thread;
  check_connects(neighbour);
}

TEST_CASE("Sessions are renewed under load, and no connection breaks") {
  const std::string topic = new_topic();
  Warnings warnings;
  std::atomic<int> logins = 0;
  std::vector<Producer> producers;
  for (const ClientConfig& config :
       {counting_logins(logins), config_of("sasl-ssl-oauthbearer"), config_of("sasl-plaintext-scram-sha-256")}) {
    producers.push_back(Producer::open({.client = warnings.watch(config), .linger = 0ms}).value());
  }
  Consumer consumer = member_of(unique_name("load"), warnings.watch(config_of("sasl-ssl-scram-sha-512")), topic);

  std::size_t sent = 0;
  std::size_t received = 0;
  std::size_t out_of_order = 0;
  std::vector<std::size_t> next(producers.size());
  const auto receive = [&] {
    for (const RecordView& record : consumer.poll(1ms).value()) {
      const std::size_t number = std::stoul(std::string(*record.value));
      out_of_order += number / next.size() != next[number % next.size()]++;
      ++received;
    }
  };
  for (const auto end = Clock::now() + 2.5 * session_lifetime; Clock::now() < end; receive()) {
    for (int i = 0; i < 30; ++i, ++sent) {
      producers[sent % producers.size()].send({.topic = topic, .value = std::to_string(sent)}).value();
    }
  }
  for (Producer& producer : producers) producer.close().value();
  for (const auto end = Clock::now() + soon; received < sent && Clock::now() < end;) receive();
  consumer.close().value();
  CHECK(received == sent);
  CHECK(out_of_order == 0);
  CHECK(logins >= 4);
  CHECK(warnings.text == "");
}

TEST_CASE("A Fetch or a JoinGroup may be held past the end of the session") {
  const std::string topic = new_topic();
  const std::string group = unique_name("held");
  Warnings warnings;
  const ClientConfig config = warnings.watch(config_of("sasl-ssl-scram-sha-256"));
  const auto poll_until = [](std::vector<Consumer*> consumers, const auto& holds) {
    for (const auto end = Clock::now() + soon; !holds() && Clock::now() < end;) {
      for (Consumer* consumer : consumers) consumer->poll(50ms).value();
    }
    REQUIRE(holds());
  };

  Consumer first = member_of(group, config, topic);
  poll_until({&first}, [&] { return !first.assignment().empty(); });
  // The broker holds the second member's JoinGroup until the first polls again, and the reader's Fetch for want of
  // data.
  Consumer second = member_of(group, config, topic);
  Consumer reader =
      Consumer::open({.client = config, .auto_offset_reset = OffsetReset::earliest, .fetch_max_wait = 20s}).value();
  reader.assign({{topic, 0}}).value();
  const auto sessions_end = Clock::now() + session_lifetime + 2s;
  poll_until({&second, &reader}, [&] { return Clock::now() > sessions_end; });
  CHECK(second.group_metadata().generation_id <= 0);
  poll_until({&first, &second}, [&] { return second.group_metadata().generation_id > 0; });

  Producer producer = Producer::open({.client = config}).value();
  for (int round = 0; round < 2; ++round) {
    producer.send({.topic = topic, .value = "late"}).value();
    CHECK(reader.poll(soon).value().size() == 1);
  }
  for (Consumer* consumer : {&first, &second, &reader}) consumer->close().value();
  producer.close().value();
  CHECK(warnings.text == "");
}

}  // namespace
}  // namespace weir::test
