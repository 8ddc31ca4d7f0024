#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "tests/streams/support/state_rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::closing_test {
namespace {

namespace ws = streams;

/// An empty store whose destructor waits for another thread, as that of a database does.
class JoiningStore final : public ws::CustomStore {
 public:
  explicit JoiningStore(std::function<void()> other_thread) : other_thread_(std::move(other_thread)) {}
  ~JoiningStore() override { std::async(std::launch::async, other_thread_).wait(); }

  std::optional<std::string> get(std::string_view /*key*/) const override { return std::nullopt; }
  std::optional<Entry> first_from(std::string_view /*key*/) const override { return std::nullopt; }
  std::optional<Entry> last_before(std::optional<std::string_view> /*key*/) const override { return std::nullopt; }
  void write(std::span<const Write> /*writes*/, std::string_view /*checkpoint*/) override {}
  std::optional<std::string> checkpoint() const override { return std::nullopt; }
  void erase_before(std::string_view /*key*/) override {}
  void clear() override {}

 private:
  std::function<void()> other_thread_;
};

ws::PlannedStore joining_store(const std::function<void()>& other_thread) {
  return store_named("s", ws::Storage::custom([other_thread](const ws::StoreLocation&) {
                       return std::make_unique<JoiningStore>(other_thread);
                     }));
}

TEST_CASE("A store answers other threads while its engine closes", "[state]") {
  std::shared_ptr<const ws::CommittedStore> store;
  bool was_refused = false;
  StateRig rig;
  rig.lease({joining_store([&] { was_refused = !store->copy("key"); })});
  store = rig.registry->find({}, "s");
  rig.registry->close();
  CHECK(was_refused);
}

TEST_CASE("A registry answers other threads while it cleans up, and leases nothing", "[state]") {
  bool was_refused = false;
  StateRig rig;
  rig.lease({joining_store([&] { was_refused = !rig.registry->try_lease({0, 1}); })});
  REQUIRE(rig.registry->clean_up());
  CHECK(was_refused);
  CHECK(rig.registry->try_lease({0, 1}));
}

}  // namespace
}  // namespace weir::test::closing_test
