#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>
#include <weir/schema_registry/client.hpp>
#include <weir/serde_context.hpp>

namespace weir::schema_registry::detail {

struct ProtoFile {
  std::string path{};
  /// A serialized FileDescriptorProto.
  std::string descriptor{};
  std::vector<std::string> imports{};
};

/// All of `ProtobufSerde` that needs no Protobuf.
class ProtobufFraming {
 public:
  /// Each file comes after those that it imports, and the last has the message.
  ProtobufFraming(const Client& registry, const std::string& message_name, std::vector<ProtoFile> files);

  /// Throws `Exception`.
  void write(std::string& out, const SerdeContext& context) const;
  /// Leaves only the payload in `bytes`, if the record is of this message type.
  Result<void> read(std::string_view& bytes, const SerdeContext& context) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace weir::schema_registry::detail
