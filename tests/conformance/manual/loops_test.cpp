// Each loop of the manual, as extract_loops.py takes it from the page, goes on through an outage.

#include <cstdlib>
#include <iostream>
#include <list>
#include <thread>

#include <weir/streams.hpp>

#include "tests/conformance/consumer/consuming.hpp"
#include "tests/conformance/manual/scene.hpp"
#include "tests/conformance/outages/relay.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test::manual {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;

/// Each input is one word.
std::vector<std::string> split_words(const std::string& line) { return {line}; }

void warn(const Error& error) { std::cerr << "a loop warns: " + error.message() + "\n"; }

std::vector<Loop> loops() {
  return {
#include "manual_loops.inc"
  };
}

/// Runs every loop twice, side by side: behind a relay that will refuse, and behind one that will fall silent.
class Outages {
 public:
  explicit Outages(const std::function<void(ClientConfig&)>& adjust) {
    ::setenv("STATE_DIRECTORY", directory_.path().c_str(), 1);
    for (const Relay* relay : {&refusing_, &silent_}) {
      for (const Loop& loop : loops()) {
        ClientConfig way = relay->client_config();
        way.log_level = LogLevel::error;
        // Streams gives the brokers no longer than `default.api.timeout.ms` to answer at its start.
        if (loop.kind != Kind::counts_words) adjust(way);
        scenes_.emplace_back(loop, way);
      }
    }
  }

  void check_one_of(std::chrono::seconds length) {
    for (const Kind kind : {Kind::applies, Kind::copies, Kind::counts_words})
      REQUIRE(std::ranges::count(loops(), kind, &Loop::kind) > 0);
    write_for(0s, 0ms);
    await_results();
    // So that the outage finds the loops in the middle of their work.
    write_for(1s, 2ms);
    refusing_.set(Outage::refusing);
    silent_.set(Outage::silent);
    write_for(length, 200ms);
    for (Relay* relay : {&refusing_, &silent_}) relay->set(Outage::none);
    write_for(0s, 0ms);
    await_results();

    for (Scene& scene : scenes_) {
      INFO(scene.loop().place);
      if (scene.loop().kind != Kind::applies) CHECK(scene.results().size() == written_.size());
      CHECK_NOTHROW(scene.finish());
    }
  }

 private:
  void write_for(std::chrono::seconds length, std::chrono::milliseconds pause) {
    const auto end = std::chrono::steady_clock::now() + length;
    do {
      const std::string& word = *written_.insert("w" + std::to_string(written_.size())).first;
      for (const Scene& scene : scenes_) writer_.send({.topic = scene.input(), .key = word, .value = word}).value();
      writer_.flush().value();
      std::this_thread::sleep_for(pause);
    } while (std::chrono::steady_clock::now() < end);
  }

  void await_results() {
    for (Scene& scene : scenes_) {
      INFO(scene.loop().place);
      // A member may have to sit out its own earlier session, and a transaction its timeout.
      const auto deadline = std::chrono::steady_clock::now() + 3min;
      while (!std::ranges::includes(scene.results(), written_)) {
        if (std::chrono::steady_clock::now() > deadline) FAIL("records are lost");
        std::this_thread::sleep_for(10ms);
      }
    }
  }

  TemporaryDirectory directory_;
  Relay refusing_;
  Relay silent_;
  Producer writer_ = Producer::open({.client = client_config()}).value();
  std::set<std::string> written_;
  std::list<Scene> scenes_;
};

TEST_CASE("the manual's loops go on through an outage that outlasts short timeouts") {
  Outages([](ClientConfig& config) {
    config.default_api_timeout = 2s;
    config.request_timeout = config.socket_connection_setup_timeout = 2s;
  }).check_one_of(6s);
}

TEST_CASE("the manual's loops go on through an outage of two minutes", "[slow]") {
  Outages([](ClientConfig&) {}).check_one_of(2min);
}

}  // namespace
}  // namespace weir::test::manual
