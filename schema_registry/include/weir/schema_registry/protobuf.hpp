#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/message.h>

#include <weir/schema_registry/client.hpp>
#include <weir/schema_registry/detail/protobuf_framing.hpp>
#include <weir/streams/serde.hpp>

// The one header that needs Protobuf. Weir's libraries do not link it, so the program's own version is used.

namespace weir::schema_registry {

namespace detail {

inline void list_proto_files(const google::protobuf::FileDescriptor& file, std::vector<ProtoFile>& files) {
  ProtoFile listed{.path = std::string(file.name())};
  if (std::ranges::find(files, listed.path, &ProtoFile::path) != files.end()) return;
  for (int i = 0; i < file.dependency_count(); ++i) {
    list_proto_files(*file.dependency(i), files);
    listed.imports.emplace_back(file.dependency(i)->name());
  }
  google::protobuf::FileDescriptorProto proto;
  file.CopyTo(&proto);
  listed.descriptor = proto.SerializeAsString();
  files.push_back(std::move(listed));
}

inline ProtobufFraming framing_of(const Client& registry, const google::protobuf::Descriptor& message) {
  std::vector<ProtoFile> files;
  list_proto_files(*message.file(), files);
  return {registry, std::string(message.full_name()), std::move(files)};
}

}  // namespace detail

/// A generated message, with its .proto file and that file's imports in the registry. A record of another message type
/// is an error. Thread-safe. Copies share their caches.
template <std::derived_from<google::protobuf::Message> Message>
class ProtobufSerde {
 public:
  /// Sends nothing.
  explicit ProtobufSerde(const Client& registry) : framing_(detail::framing_of(registry, *Message::descriptor())) {}

  /// Equal messages get equal bytes from one build of a program: maps are written in the order of their keys.
  void serialize(const Message& message, std::string& out, const SerdeContext& context) const {
    if (!message.IsInitialized()) {
      throw Exception({ErrorCode::serialization_failed,
                       "a " + name() + " lacks the required fields " + message.InitializationErrorString()});
    }
    const std::size_t size = message.ByteSizeLong();
    if (size > largest) throw Exception({ErrorCode::serialization_failed, "a " + name() + " has more than 2 GiB"});
    framing_.write(out, context);
    out.resize(out.size() + size);
    google::protobuf::io::ArrayOutputStream array(out.data() + (out.size() - size), static_cast<int>(size));
    google::protobuf::io::CodedOutputStream stream(&array);
    stream.SetSerializationDeterministic(true);
    message.SerializeWithCachedSizes(&stream);
  }

  /// Clears `message` first, and reuses its memory.
  Result<void> deserialize(std::string_view bytes, Message& message, const SerdeContext& context) const {
    if (auto framed = framing_.read(bytes, context); !framed) return framed;
    if (bytes.size() > largest || !message.ParsePartialFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
      return Error(ErrorCode::deserialization_failed, "it is not a valid " + name());
    }
    if (message.IsInitialized()) return {};
    return Error(ErrorCode::deserialization_failed,
                 "a " + name() + " lacks the required fields " + message.InitializationErrorString());
  }

 private:
  static constexpr std::size_t largest = std::numeric_limits<int>::max();

  static std::string name() { return std::string(Message::descriptor()->full_name()); }

  detail::ProtobufFraming framing_;
};

}  // namespace weir::schema_registry

template <std::derived_from<google::protobuf::Message> T>
inline constexpr bool weir::detail::has_serde_object<T> = true;
