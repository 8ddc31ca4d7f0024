#include <fmt/core.h>

#include "client/src/config/client_table.hpp"
#include "client/src/security/jaas.hpp"
#include "consumer/src/consumer_config.hpp"
#include "producer/src/base/producer_config.hpp"
#include "streams/src/config/streams_config.hpp"
#include "tests/fuzz/target.hpp"

namespace weir::fuzz {
namespace {

template <class Config>
void read_config(const Properties& properties) {
  const auto config = Config::from_properties(properties, [](const LogEvent&) {});
  invariant(config || config.error().code() == ErrorCode::invalid_config, "a bad setting is an invalid config");
}

/// The input is a kind of client and a properties file. A config is slow to read, so there are two quick kinds too: a
/// file alone, and JAAS text.
void read_properties(std::string_view input) {
  const std::size_t kind = take_choice(input, 6);
  if (SaslConfig login; kind == 5) return static_cast<void>(client::read_jaas(input, login));
  const auto properties = Properties::parse(input, "file");
  if (!properties) return invariant(properties.error().code() == ErrorCode::invalid_config, "a bad file is invalid");
  if (kind == 0) read_config<ClientConfig>(*properties);
  if (kind == 1) read_config<ConsumerConfig>(*properties);
  if (kind == 2) read_config<ProducerConfig>(*properties);
  if (kind == 3) read_config<streams::Config>(*properties);
}

Inputs properties_seeds() {
  Inputs seeds{
      choice(0) + "# comment\r\nbootstrap.servers : SASL_SSL://a:1,[::1]:2 \\\n  b\nsecurity.protocol SASL_SSL\n",
      choice(0) + R"(sasl.jaas.config=a.ScramLoginModule required /* why */ username="u\\101" password='\u00e9\t';)",
      choice(1) + std::string("\xff\xfek\0=\0v\0", 8), choice(3) + "consumer.fetch.min.byte=2\ntopic.segment.ms=1"};
  for (std::size_t index = 0; index < 3; ++index) seeds.push_back(choice(4) + seeds[index].substr(1));
  seeds.push_back(choice(5) + R"(a.PlainLoginModule required username="u" password="\160";)");
  ConsumerConfig consumer;
  ProducerConfig producer;
  streams::Config streams;
  int kind = 0;
  for (const client::Table& table : {client::table_of(consumer.client), consumer::table_of(consumer),
                                     producer::table_of(producer), streams::table_of(streams)}) {
    for (const client::Key& key : table.keys) {
      seeds.push_back(choice(kind) + fmt::format("{}={}\n", key.name, key.setting.show()));
    }
    ++kind;
  }
  return seeds;
}

}  // namespace

constinit const Target properties_target{"properties", read_properties, properties_seeds};

}  // namespace weir::fuzz
