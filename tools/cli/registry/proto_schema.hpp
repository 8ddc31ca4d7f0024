#pragma once

#include <memory>
#include <string>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>

#include "tools/cli/registry/connection.hpp"

namespace weir::cli {

namespace pb = google::protobuf;

/// `text` is that of a .proto file, or a descriptor in Base64.
Result<pb::FileDescriptorProto> parse_proto(const std::string& text);

/// Whether registries, and this command, have the import built in.
bool is_built_in_proto(const std::string& path);

/// A .proto file with its imports, compiled while the program runs.
class ProtoSchema {
 public:
  static Result<std::shared_ptr<ProtoSchema>> build(const sr::ResolvedSchema& schema);

  const pb::FileDescriptor& file() const { return *file_; }
  /// The message must not outlive this.
  std::unique_ptr<pb::Message> make(const pb::Descriptor& type);

 private:
  Result<const pb::FileDescriptor*> add(const std::string& path, Result<pb::FileDescriptorProto> proto);

#if GOOGLE_PROTOBUF_VERSION < 4022000
  /// Protobuf would also log what it reports.
  pb::LogSilencer silencer_;
#endif
  pb::DescriptorPool pool_;
  pb::DynamicMessageFactory factory_{&pool_};
  const pb::FileDescriptor* file_ = nullptr;
};

}  // namespace weir::cli
