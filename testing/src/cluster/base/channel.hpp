#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include "protocol/src/buffer.hpp"
#include "protocol/src/wire/codec.hpp"

namespace weir::testing::model {

/// Where every connection comes from, as Kafka prints it.
inline constexpr std::string_view client_host = "/127.0.0.1";

/// The model's end of a connection.
struct Channel {
  std::int32_t broker = 0;
  /// Called when an answer is ready, a request is over without one, or the model closes the connection.
  std::function<void()> on_change{};
  /// At most one frame. Whoever sends it clears it.
  protocol::Buffer output{};
  /// No further request may be served until this ends and the output is sent.
  bool is_busy = false;
  bool is_closed = false;
};

/// The duty to answer one request, now or later. Dropping it closes the connection.
class Reply {
 public:
  Reply() = default;
  /// `has_tags` says whether the answer's header is a flexible one.
  Reply(const std::shared_ptr<Channel>& channel, std::int32_t correlation_id, protocol::Version version, bool has_tags);
  Reply(Reply&& other) noexcept { *this = std::move(other); }
  Reply& operator=(Reply&& other) noexcept;
  ~Reply() { close(); }

  /// Whether the answer is still owed, even if nobody is left to hear it.
  explicit operator bool() const { return is_owed_; }

  /// These three do nothing unless it is.
  template <class Response>
  void send(const Response& response) {
    if (const auto channel = begin_frame()) end_frame(*channel, protocol::encode(response, version_, channel->output));
  }
  void send_nothing();
  void close();

 private:
  std::shared_ptr<Channel> settle();
  std::shared_ptr<Channel> begin_frame();
  static void end_frame(Channel& channel, const Result<void>& encoded);

  std::weak_ptr<Channel> channel_;
  std::int32_t correlation_id_ = 0;
  protocol::Version version_ = 0;
  bool has_tags_ = false;
  bool is_owed_ = false;
};

/// A request that is being served. Its views last until its handler returns.
struct Call {
  std::int32_t broker = 0;
  protocol::Version version = 0;
  std::string_view client_id{};
  std::string_view body{};
  Reply reply{};
};

}  // namespace weir::testing::model
