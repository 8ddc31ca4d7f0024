#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "testing/src/cluster/requests/dispatch.hpp"
#include "tests/support/wire.hpp"

namespace weir::test {

/// A model of three brokers in virtual time, without its server. Broker 1 starts as every coordinator.
class DrivenModel {
 public:
  using Channel = std::shared_ptr<testing::model::Channel>;

  explicit DrivenModel(const std::map<std::string, std::string>& settings = {})
      : model(testing::model::Settings::parse(3, settings).value(), std::array{9001, 9002, 9003}, now_, 7) {
    move(testing::model::Coordinator::group, 1);
    move(testing::model::Coordinator::transaction, 1);
    pass(client::Millis(100));
  }

  /// Of one partition, which broker 1 leads.
  const testing::model::Topic& create(const std::string& name, const testing::model::Configs& configs = {}) {
    return model.controller.create(
        model.controller.plan({.name = name, .placement = {{1, 2, 3}}, .configs = configs}).value());
  }

  void move(testing::model::Coordinator kind, std::int32_t broker) {
    model.controller.move_leaders(model.controller.topic_of(kind).partitions, broker);
  }

  /// Wakes the model only at its deadlines, as its server does.
  void pass(client::Duration duration) {
    const client::Time end = now_.steady + duration;
    do {
      now_.steady = std::max(now_.steady, std::min(end, model.context.agenda.next_deadline()));
      now_.wall = start_of_day + now_.steady.time_since_epoch() / client::Millis(1);
      model.context.agenda.advance(now_);
    } while (now_.steady < end);
  }

  Timestamp wall_time() const { return now_.wall; }

  /// On a connection of its own.
  Channel send_frame(std::string_view frame, std::int32_t broker = 1) {
    auto channel = std::make_shared<testing::model::Channel>(testing::model::Channel{broker, [] {}});
    serve(model, channel, frame.substr(protocol::frame_size_bytes));
    return channel;
  }

  template <class Request>
  Channel send(const Request& request, std::int32_t broker = 1) {
    return send_frame(request_frame(request, Request::versions.max), broker);
  }

  /// Throws unless there is one.
  template <class Request>
  static typename Request::Response answer(const Channel& channel) {
    return response_in<Request>(channel->output.view().substr(protocol::frame_size_bytes), Request::versions.max);
  }

  /// Records in the response last until the next call.
  template <class Request>
  typename Request::Response ask(const Request& request, std::int32_t broker = 1) {
    last_ = send(request, broker);
    return answer<Request>(last_);
  }

 private:
  static constexpr Timestamp start_of_day = 1'700'000'000'000;

  testing::model::Now now_{.wall = start_of_day};
  Channel last_;

 public:
  testing::model::Model model;
};

}  // namespace weir::test
