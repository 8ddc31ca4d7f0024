#include <fstream>

#include "tests/conformance/local_state/site.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::directory_test {
namespace {

namespace fs = std::filesystem;
using enum streams::ProcessingGuarantee;

constexpr int keys = 20;

std::string process_id_of(const Site& site) {
  std::string id;
  std::ifstream(site.slot() / "process-id") >> id;
  return id;
}

TEST_CASE("A state directory that is deleted under a running instance is rebuilt", "[directory]") {
  const bool has_global_store = GENERATE(false, true);
  Scene app(has_global_store ? at_least_once : exactly_once_v2);
  const std::string table = has_global_store ? create_topic(1) : "";
  if (has_global_store) app.write(table, keys);
  Site site(app.counting(table), app.config);
  site.run();
  app.write(app.input, keys);
  site.await_counts(Scene::each(keys, 1));
  const std::string id = process_id_of(site);

  fs::remove_all(site.directory.path());
  site.await_log("its files were deleted");
  site.await_log("starts over");
  app.write(app.input, keys);
  site.await_counts(Scene::each(keys, 2));
  if (has_global_store) site.await_rows(keys);
  site.stop();

  site.run();
  CHECK(site.restored == 0);
  CHECK(process_id_of(site) == id);
}

TEST_CASE("A copy of a state directory runs beside the original, and restores nothing", "[directory]") {
  Scene app(exactly_once_v2);
  Site original(app.counting(), app.config);
  Site copy(app.counting(), app.config);
  original.run();
  app.write(app.input, keys);
  original.await_counts(Scene::each(keys, 1));
  original.stop();
  const std::string id = process_id_of(original);
  fs::copy(original.directory.path(), copy.directory.path(), fs::copy_options::recursive);

  copy.run();
  CHECK(copy.restored == 0);
  original.run();
  CHECK(process_id_of(original) == id);
  REQUIRE(process_id_of(copy) != id);
  app.write(app.input, keys);
  Observer(app.config.application_id).await_drained({app.input});
  copy.stop();
  original.await_counts(Scene::each(keys, 2));
}

}  // namespace
}  // namespace weir::test::directory_test
