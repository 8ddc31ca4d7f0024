#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <weir/metrics.hpp>
#include <weir/streams/application.hpp>

#include "streams/src/config/streams_config.hpp"
#include "streams/src/instance/instance.hpp"
#include "streams/src/kafka/kafka_environment.hpp"

namespace weir::streams {
namespace {

bool needs_state_directory(const Plan& plan) {
  const auto is_on_disk = [](const PlannedStore& store) {
    return store.spec.storage.kind() != Storage::Kind::in_memory;
  };
  const auto has_one = [&](const Subtopology& each) { return std::ranges::any_of(each.stores, is_on_disk); };
  return std::ranges::any_of(plan.subtopologies, has_one) ||
         std::ranges::any_of(plan.globals, has_one, &GlobalGroup::subtopology);
}

Result<std::unique_ptr<LocalStorage>> open_storage(const Config& config) {
  const std::int64_t memory =
      config.statestore_memory_max_bytes - config.statestore_cache_max_bytes - config.statestore_uncommitted_max_bytes;
  const std::string& name = config.client.client_id.empty() ? config.application_id : config.client.client_id;
  return LocalStorage::open({config.state_dir, config.application_id, memory, {config.client, name}});
}

Error moved_from_application() { return weir::detail::Birthplace::absence_of("the application"); }

}  // namespace

class Application::Impl : public Instance {
 public:
  using Instance::Instance;
};

Result<Application> Application::open(const Topology& topology, const Config& config, Listeners listeners) {
  if (auto valid = validate(config); !valid) return valid.error();
  auto plan = make_plan(topology, config.application_id);
  if (!plan) return plan.error();

  Instance::Parts parts{config, std::move(*plan), Uuid::random(), std::move(listeners)};
  if (needs_state_directory(parts.plan)) {
    auto storage = open_storage(config);
    if (!storage) return storage.error();
    parts.storage = std::move(*storage);
    parts.process_id = parts.storage->process_id();
  }
  std::string& name = parts.config.client.client_id;
  if (name.empty()) name = fmt::format("{}-{}", config.application_id, to_string(parts.process_id));

  auto environment = open_kafka_environment(parts.config, facts_of(parts.plan));
  if (!environment) return environment.error();
  parts.environment = std::move(*environment);
  auto restore_consumer = parts.environment->open_restore_consumer(name);
  if (!restore_consumer) return restore_consumer.error();
  parts.restore_consumer = std::move(*restore_consumer);
  return Application(std::make_unique<Impl>(std::move(parts)));
}

Application::Application(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Application::Application(Application&&) noexcept = default;

// A listener may still call the Application while it closes, so the pointer has to outlast that.
Application::~Application() {
  if (impl_) impl_->shut_down();
}

Application& Application::operator=(Application&& other) noexcept {
  if (this == &other) return *this;
  if (impl_) impl_->shut_down();
  impl_ = std::move(other.impl_);
  return *this;
}

Result<void> Application::start() { return impl_ ? impl_->start() : moved_from_application(); }
Result<void> Application::run(std::stop_token stop) { return impl_ ? impl_->run(stop) : moved_from_application(); }
Result<void> Application::close(const Wait& wait) { return impl_ ? impl_->close(wait) : moved_from_application(); }
Result<void> Application::add_stream_thread() { return impl_ ? impl_->add_stream_thread() : moved_from_application(); }
Result<void> Application::remove_stream_thread(const Wait& wait) {
  return impl_ ? impl_->remove_stream_thread(wait) : moved_from_application();
}
std::int32_t Application::stream_thread_count() const { return impl_ ? impl_->stream_thread_count() : 0; }
Result<void> Application::clean_up() { return impl_ ? impl_->clean_up() : moved_from_application(); }
State Application::state() const { return impl_ ? impl_->state() : State::not_running; }
std::optional<Error> Application::error() const { return impl_ ? impl_->error() : std::nullopt; }
Metrics Application::metrics() const { return impl_ ? impl_->metrics() : Metrics(); }

Result<std::shared_ptr<const detail::QuerySource>> Application::find_store(std::string_view name,
                                                                           detail::StoreKind kind,
                                                                           const std::type_info& options) const {
  if (!impl_) return moved_from_application();
  return impl_->queries().open(name, kind, options);
}

}  // namespace weir::streams
