#include <algorithm>

#include "client/src/connection/frame_reader.hpp"
#include "client/src/metadata/metadata_response.hpp"
#include "protocol/src/wire/codec.hpp"
#include "protocol/src/wire/header.hpp"
#include "protocol/src/wire/writer.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/protocol/message_samples.hpp"

namespace weir::fuzz {
namespace {

using protocol::ApiKey;
using protocol::Version;
using test::MessageType;

const std::vector<MessageType>& response_types() {
  static const std::vector<MessageType> responses = [] {
    std::vector<MessageType> types = test::message_types();
    std::erase_if(types, [](const MessageType& type) { return !type.name.ends_with("Response"); });
    return types;
  }();
  return responses;
}

void read_metadata(std::string_view body, Version version) {
  const auto response = protocol::decode<protocol::MetadataResponse>(body, version).value();
  const auto brokers = client::read_brokers(response);
  if (!brokers) return;
  for (const auto& entry : response.topics) {
    const auto topic = client::read_topic(entry, *brokers);
    invariant(!topic || topic->partitions.back().partition == std::ssize(topic->partitions) - 1,
              "partitions can be found by their number");
  }
}

/// The input is a type, a version, and a frame without its size.
void read_response(std::string_view input) {
  const MessageType& type = response_types()[take_choice(input, response_types().size())];
  const auto [oldest, newest] = type.versions;
  const auto version = static_cast<Version>(oldest + take_choice(input, newest - oldest + 1));
  const auto header = protocol::read_response_header(input, *type.api_key, type.flexible.contains(version));
  if (!header) return;
  const auto written = type.rewrite(header->body, version);
  if (!written) {
    return invariant(written.error().code() == ErrorCode::malformed_response, "a bad response is malformed");
  }
  if (type.api_key == ApiKey::metadata) read_metadata(header->body, version);
  // Its error code can change the version in which it is read.
  if (type.api_key == ApiKey::api_versions) return;
  invariant(type.rewrite(*written, version).value() == *written, "a response survives a round trip");
}

Inputs response_seeds() {
  using enum test::SampleKind;
  Inputs seeds;
  for (std::size_t index = 0; index < response_types().size(); ++index) {
    const MessageType& type = response_types()[index];
    for (Version version = type.versions.min; version <= type.versions.max; ++version) {
      const bool has_tags = type.flexible.contains(version) && type.api_key != ApiKey::api_versions;
      const std::string start =
          choice(index) + choice(version - type.versions.min) + std::string(has_tags ? 5 : 4, '\0');
      for (const auto kind : {full, empty, null_values}) seeds.push_back(start + type.encode_sample(version, kind));
    }
  }
  return seeds;
}

/// Gives out its bytes a few at a time.
class TricklingSocket final : public client::Socket {
 public:
  TricklingSocket(std::string_view bytes, std::size_t step) : rest_(bytes), step_(step) {}

  Result<bool> is_connected() override { return true; }
  Result<std::size_t> write(std::string_view bytes) override { return bytes.size(); }
  Result<std::size_t> read(std::span<char> into, std::size_t /*due*/) override {
    if (rest_.empty()) return Error(ErrorCode::network_error, "the input has ended");
    const std::size_t count = rest_.copy(into.data(), std::min(into.size(), step_));
    rest_.remove_prefix(count);
    return count;
  }

 private:
  std::string_view rest_;
  std::size_t step_;
};

/// The input is how much a read yields, whether the handshake is over, and a stream of frames.
void read_frames(std::string_view input) {
  const std::size_t step = std::size_t{1} << take_choice(input, 14);
  const client::FrameReader::Expected expected{0, 1 << 16, take_choice(input, 2) == 1};
  TricklingSocket socket(input, step);
  protocol::BufferPool pool(0);
  client::FrameReader reader;
  while (const auto frame = reader.next(socket, expected, pool)) {
    if (!*frame) continue;
    invariant((*frame)->view() == input.substr(protocol::frame_size_bytes, (*frame)->size()),
              "a frame is as it was sent");
    input.remove_prefix(protocol::frame_size_bytes + (*frame)->size());
  }
}

Inputs frame_seeds() {
  protocol::Buffer frames;
  for (const std::size_t size : {4, 100, 5000, 5}) protocol::Writer(frames).write_bytes(std::string(size, '\0'));
  return {choice(3) + choice(0) + std::string(frames.view()), choice(13) + choice(1) + std::string(frames.view()),
          choice(0) + choice(0) + "HTTP/1.1 400 Bad Request\r\n\r\n"};
}

}  // namespace

constinit const Target responses_target{"responses", read_response, response_seeds};
constinit const Target frames_target{"frames", read_frames, frame_seeds};

}  // namespace weir::fuzz
