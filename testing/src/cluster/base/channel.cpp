#include "testing/src/cluster/base/channel.hpp"

#include "protocol/src/wire/header.hpp"
#include "protocol/src/wire/writer.hpp"

namespace weir::testing::model {

Reply::Reply(const std::shared_ptr<Channel>& channel, std::int32_t correlation_id, protocol::Version version,
             bool has_tags)
    : channel_(channel), correlation_id_(correlation_id), version_(version), has_tags_(has_tags), is_owed_(true) {
  channel->is_busy = true;
}

Reply& Reply::operator=(Reply&& other) noexcept {
  if (this == &other) return *this;
  close();
  channel_ = std::move(other.channel_);
  correlation_id_ = other.correlation_id_;
  version_ = other.version_;
  has_tags_ = other.has_tags_;
  is_owed_ = std::exchange(other.is_owed_, false);
  return *this;
}

void Reply::send_nothing() {
  if (const auto channel = settle()) channel->on_change();
}

void Reply::close() {
  if (const auto channel = settle()) {
    channel->is_closed = true;
    channel->on_change();
  }
}

std::shared_ptr<Channel> Reply::settle() {
  is_owed_ = false;
  auto channel = std::exchange(channel_, {}).lock();
  if (channel) channel->is_busy = false;
  return channel;
}

std::shared_ptr<Channel> Reply::begin_frame() {
  auto channel = settle();
  if (!channel) return channel;
  protocol::Writer header(channel->output);
  header.write_int32(0);
  header.write_int32(correlation_id_);
  if (has_tags_) header.write_unsigned_varint(0);
  return channel;
}

void Reply::end_frame(Channel& channel, const Result<void>& encoded) {
  // A response's frame is measured as a request's is.
  if (!encoded || !protocol::end_request(0, channel.output)) channel.is_closed = true;
  channel.on_change();
}

}  // namespace weir::testing::model
