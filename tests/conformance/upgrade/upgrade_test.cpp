// Release 0.1's word_count, on its defaults, beside this one's on the new defaults.

#include <chrono>
#include <memory>
#include <string>

#include "tests/conformance/streams/word_count_deployment.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {
namespace {

const std::string& old_word_count() {
  static const std::string path = [] {
    std::string line =
        output_of({{source_path("tests/conformance/upgrade/build_release"), "db3077a"}}, std::chrono::minutes(40));
    line.pop_back();
    return line;
  }();
  return path;
}

/// A machine, which keeps its state directory from one release to the next.
class Host {
 public:
  explicit Host(const WordCountDeployment& app) : app_(app) {}

  const Process& process() const { return *process_; }

  void start_old() { process_ = app_.start(settings(), old_word_count()); }
  void start_new() { process_ = app_.start(settings()); }
  void stop() const { WordCountDeployment::stop(*process_); }

 private:
  std::vector<std::string> settings() const {
    // Tasks that move through warm-up copies would otherwise wait for ten minutes.
    return {"state.dir=" + state_.path().string(), "probing.rebalance.interval.ms=1000"};
  }

  const WordCountDeployment& app_;
  TemporaryDirectory state_;
  std::unique_ptr<Process> process_;
};

TEST_CASE("The state directory of release 0.1 opens without a rebuild") {
  WordCountDeployment app;
  TextWriter writer(app.input);
  Host host(app);
  writer.write(2000);
  host.start_old();
  host.process().wait_for_output("instance moves from REBALANCING to RUNNING");
  REQUIRE(app.final_counts(host.process()) == writer.counts());

  writer.write(2000);
  host.start_new();
  host.process().wait_for_output("instance moves from REBALANCING to RUNNING");
  CHECK(app.final_counts(host.process()) == writer.counts());
  const std::string log = host.process().err();
  for (const std::string task : {"1_0", "1_1", "1_2", "1_3"}) {
    CHECK_THAT(log, mentions("task " + task + " restored 0 records"));
  }
  CHECK_THAT(log, !mentions("rebuilt") && !mentions("from offset 0 "));
}

TEST_CASE("An application rolls from release 0.1 while input flows, with exact counts, whichever release leads") {
  WordCountDeployment app;
  Host first(app);
  Host second(app);
  const auto await_shared_work = [&] {
    WordCountDeployment::await_sharing(first.process(), second.process());
    app.await_progress();
    app.await_progress();
  };
  first.start_old();
  second.start_old();
  TextLoad load(app.input);
  await_shared_work();

  // The member that stays in the group is its leader: first the old one, then the new.
  first.stop();
  first.start_new();
  await_shared_work();
  second.stop();
  second.start_old();
  await_shared_work();

  second.stop();
  second.start_new();
  await_shared_work();
  const Counts expected = load.finish();
  first.stop();
  CHECK(app.final_counts(second.process()) == expected);
}

}  // namespace
}  // namespace weir::test
