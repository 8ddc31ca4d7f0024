// Uses a registry's serde without Streams, and opens a client with a login that only linking provides.

#include <exception>
#include <iostream>
#include <string>

#include <greeting.hpp>

#include <weir/producer.hpp>
#include <weir/schema_registry.hpp>
#include <weir/serde.hpp>

int main() try {
  const auto registry = weir::schema_registry::Client::open({.urls = {"mock://packaging"}}).value();
  weir::RecordWriter<std::string, Greeting> writer({}, weir::schema_registry::AvroSerde<Greeting>(registry));
  std::cout << writer.write("greetings", "key", {.text = "hello"}).value().value.value().substr(6) << '\n';

  weir::ClientConfig client{.bootstrap_servers = {"127.0.0.1:1"},
                            .security_protocol = weir::SecurityProtocol::sasl_plaintext};
  client.sasl.mechanism = "GSSAPI";
  client.sasl.kerberos.keytab = "missing.keytab";
  std::cout << weir::Producer::open({.client = client}).error().cause() << '\n';
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
