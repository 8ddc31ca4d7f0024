#include "tests/conformance/local_state/site.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tools/cli/admin/streams_waiver.hpp"

namespace weir::test::lost_changelog_test {
namespace {

using namespace std::chrono_literals;
using enum streams::ProcessingGuarantee;

constexpr int keys = 20;

/// An instance that has counted each key once, and is still running.
struct Counted : Scene {
  explicit Counted(streams::ProcessingGuarantee guarantee, bool refills = false) : Scene(guarantee) {
    site.config.refill_changelogs = refills;
    site.run();
    count(site, 1);
  }

  void count(Site& where, std::int64_t expected) {
    write(input, keys);
    where.await_counts(each(keys, expected));
  }

  /// Has an instance without local state go on.
  void check_changelog_holds(std::int64_t counted) {
    Site fresh(counting(), config);
    fresh.run();
    count(fresh, counted + 1);
    fresh.stop();
  }

  std::string changelog = config.application_id + "-counts-changelog";
  Site site{counting(), config};
};

TEST_CASE("A changelog that is lost while the application is stopped is refused, and can be refilled", "[lost]") {
  Counted app(GENERATE(at_least_once, exactly_once_v2));
  app.site.stop();
  SECTION("it is missing") { app.admin.delete_topic(app.changelog).value(); }
  SECTION("another has its name, and is longer") {
    app.create_again(app.changelog);
    app.write(app.changelog, 5 * keys, std::string(8, '\1'));
  }
  app.site.start();
  CHECK_THAT(app.site.failure(), mentions(app.changelog) && mentions("refill.changelogs=true"));

  app.site.config.refill_changelogs = true;
  app.site.run();
  app.count(app.site, 2);
  app.site.stop();
  app.site.config.refill_changelogs = false;
  app.site.run();
  CHECK(app.site.restored == 0);
  app.site.stop();
  app.check_changelog_holds(2);
}

TEST_CASE("A running task commits nothing on top of a changelog that was replaced", "[lost]") {
  Counted app(GENERATE(at_least_once, exactly_once_v2));
  app.create_again(app.changelog);
  app.write(app.input, keys);
  CHECK_THAT(app.site.failure(), mentions(app.changelog) && mentions("refill.changelogs=true"));
  CHECK(Observer(app.config.application_id).committed(app.input) == keys);

  app.site.config.refill_changelogs = true;
  app.site.run();
  app.site.await_counts(Scene::each(keys, 2));
  app.site.stop();
  app.check_changelog_holds(2);
}

TEST_CASE("An idle instance notices that its changelog is gone", "[lost]") {
  Scene scene(exactly_once_v2);
  // This has it look more often.
  scene.config.topic_configs = {{"delete.retention.ms", "1000"}};
  Site site(scene.counting(), scene.config);
  site.run();
  scene.write(scene.input, keys);
  site.await_counts(Scene::each(keys, 1));
  scene.admin.delete_topic(scene.config.application_id + "-counts-changelog").value();
  CHECK_THAT(site.failure(), mentions("was deleted") && mentions("refill.changelogs=true"));
}

TEST_CASE("With refill.changelogs, a running instance refills a replaced changelog by itself", "[lost]") {
  Counted app(GENERATE(at_least_once, exactly_once_v2), true);
  app.create_again(app.changelog);
  app.count(app.site, 2);
  app.site.stop();
  app.check_changelog_holds(2);
}

TEST_CASE("A task without a copy does not start empty on a lost changelog", "[lost]") {
  Counted app(exactly_once_v2);
  app.site.stop();
  app.admin.delete_topic(app.changelog).value();
  Site fresh(app.counting(), app.config);
  fresh.config.refill_changelogs = true;
  fresh.config.task_timeout = 3s;
  fresh.start();
  CHECK_THAT(fresh.failure(), mentions("no copy") && mentions("weir streams reset"));

  SECTION("the instance that has one comes later") {
    app.site.config.refill_changelogs = true;
    app.site.run();
    app.count(app.site, 2);
  }
  SECTION("unless the loss is waived") {
    cli::waive_changelogs(app.admin, app.config.application_id, std::vector{app.changelog}, {}).value();
    fresh.run();
    app.count(fresh, 1);
  }
}

TEST_CASE("After a reset, the old state directory counts for nothing", "[lost]") {
  Counted app(exactly_once_v2, GENERATE(false, true));
  app.site.stop();
  output_of({{build_path("bin/weir"), "streams", "reset", app.config.application_id, "-b", bootstrap(), "--execute"}});
  app.site.run();
  Observer(app.config.application_id).await_drained({app.input});
  app.site.await_counts(Scene::each(keys, 1));
  app.site.stop();
}

}  // namespace
}  // namespace weir::test::lost_changelog_test
