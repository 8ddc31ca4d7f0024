#include "tests/conformance/identity/deployed.hpp"

namespace weir::test::keys_test {
namespace {

using Text = std::string;

struct Joining : Deployed {
  Joining() { create(rows, 2); }

  ws::Topology topology(bool repartitions) const {
    ws::Builder builder;
    auto stream = builder.stream<Text, Text>(input);
    if (repartitions) stream = stream.repartition({}, "counts");
    stream
        .join(builder.table<Text, Text>(rows, {}, {.name = "rows"}),
              [](const Text& left, const Text& right) { return left + right; })
        .to(output);
    return builder.build();
  }

  void fill(const Text& topic, Partitioner partitioner) const {
    auto writer = Producer::open({.client = config.client, .partitioner = partitioner}).value();
    for (int i = 0; i < 200; ++i)
      writer.send({.topic = topic, .key = "key-" + std::to_string(i), .value = "v"}).value();
    writer.close().value();
  }

  std::size_t matches() const { return read_all(output, IsolationLevel::read_uncommitted).size(); }

  Text rows = id + ".rows";
};

TEST_CASE_METHOD(Joining, "Joined topics that are partitioned differently are refused", "[joins]") {
  fill(rows, Partitioner::murmur2_random);
  fill(input, Partitioner::consistent_random);
  const Text refusal = refusal_of(topology(false));
  CHECK_THAT(refusal, mentions("call repartition() on the stream of " + input));
  SECTION("until the stream is repartitioned") {
    process(topology(true), {input, repartition});
    CHECK(matches() == 200);
  }
  SECTION("or that is accepted") {
    follow(refusal);
    for (int starts = 0; starts < 2; ++starts) process(topology(false));
    CHECK(matches() < 200);
  }
}

TEST_CASE_METHOD(Joining, "A join notices such keys when they first come after its start", "[joins]") {
  auto app = start(topology(false));
  drain(app);
  fill(rows, Partitioner::murmur2_random);
  fill(input, Partitioner::consistent_random);
  CHECK_THAT(failure_of(app), mentions("are not partitioned alike"));
}

TEST_CASE_METHOD(Joining, "Two sides may agree on any partitioner, but a repartition has Java's", "[joins]") {
  fill(rows, Partitioner::consistent_random);
  fill(input, Partitioner::consistent_random);
  process(topology(false));
  CHECK(matches() == 200);
  CHECK_THAT(refusal_of(topology(true)), mentions("on the stream of " + rows));
}

/// Reads a key with or without its prefix, as a lenient format would.
struct PrefixedSerde {
  static void serialize(const Text& key, Text& out) { out += "id:" + key; }
  static Result<void> deserialize(std::string_view bytes, Text& key) {
    key = bytes.substr(bytes.starts_with("id:") ? 3 : 0);
    return {};
  }
};

TEST_CASE_METHOD(Deployed, "A store whose keys another serde has written is refused", "[serdes]") {
  const auto topology = [&](const ws::Materialized<Text, Text>& store) {
    ws::Builder builder;
    builder.stream<Text, Text>(input, {.key_serde = PrefixedSerde()}).to_table(store);
    return builder.build();
  };
  // Java's toTable falls back on the default serde.
  const ws::Materialized<Text, Text> like_java{.name = "counts", .key_serde = ws::Serde<Text>()};
  write(1);
  process(topology(like_java));
  if (GENERATE(false, true)) drop_record();
  CHECK_THAT(refusal_of(topology({.name = "counts"})), mentions(changelog) && mentions("key_serde"));
  process(topology(like_java));
}

TEST_CASE_METHOD(Joining, "A store is not taken over with a serde that reads any bytes, unless it wrote them",
                 "[serdes]") {
  const auto counting_with = [&](const ws::Materialized<Text, std::int64_t>& store) {
    ws::Builder builder;
    builder.stream<Text, Text>(input).group_by_key().count(store);
    return builder.build();
  };
  const ws::Topology like_java = counting_with({.name = "counts", .key_serde = PrefixedSerde()});
  fill(input, GENERATE(Partitioner::murmur2_random, Partitioner::consistent_random));
  process(like_java);
  drop_record();
  CHECK_THAT(refusal_of(counting_with({.name = "counts"})), mentions(changelog) && mentions("key_serde"));
  process(like_java);
}

}  // namespace
}  // namespace weir::test::keys_test
