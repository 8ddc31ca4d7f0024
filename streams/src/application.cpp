#include <utility>

#include <fmt/core.h>

#include <weir/streams/application.hpp>

#include "streams/src/runtime/instance.hpp"
#include "streams/src/runtime/kafka_environment.hpp"
#include "streams/src/streams_config.hpp"

namespace weir::streams {

class Application::Impl : public Instance {
 public:
  using Instance::Instance;
};

Result<Application> Application::open(const Topology& topology, const Config& config, Listeners listeners) {
  if (auto valid = validate(config); !valid) return valid.error();
  auto plan = make_plan(topology, config.application_id);
  if (!plan) return plan.error();

  Instance::Parts parts{config, std::move(*plan), Uuid::random(), std::move(listeners)};
  std::string& name = parts.config.client.client_id;
  if (name.empty()) name = fmt::format("{}-{}", config.application_id, to_string(parts.process_id));

  auto environment = open_kafka_environment(parts.config, parts.plan.layout());
  if (!environment) return environment.error();
  parts.environment = std::move(*environment);
  auto restore_consumer = parts.environment->open_restore_consumer(name);
  if (!restore_consumer) return restore_consumer.error();
  parts.restore_consumer = std::move(*restore_consumer);
  return Application(std::make_unique<Impl>(std::move(parts)));
}

Application::Application(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Application::Application(Application&&) noexcept = default;
Application& Application::operator=(Application&&) noexcept = default;

// A listener may still call the Application while it closes, so the pointer has to outlast that.
Application::~Application() {
  if (impl_) impl_->shut_down();
}

Result<void> Application::start() { return impl_->start(); }
Result<void> Application::run(std::stop_token stop) { return impl_->run(stop); }
Result<void> Application::close(const Wait& wait) { return impl_->close(wait); }
Result<void> Application::add_stream_thread() { return impl_->add_stream_thread(); }
Result<void> Application::remove_stream_thread(const Wait& wait) { return impl_->remove_stream_thread(wait); }
std::int32_t Application::stream_thread_count() const { return impl_->stream_thread_count(); }
State Application::state() const { return impl_->state(); }
std::optional<Error> Application::error() const { return impl_->error(); }

}  // namespace weir::streams
