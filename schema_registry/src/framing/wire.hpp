#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <weir/schema_registry/framing.hpp>
#include <weir/wait.hpp>

namespace weir::schema_registry {

inline Wait wait_of(const SerdeContext& context) {
  return context.timeout ? Wait(*context.timeout, context.stop) : Wait(context.stop);
}

inline constexpr char id_magic = 0;
inline constexpr char guid_magic = 1;
inline constexpr std::size_t id_frame_size = 5;
inline constexpr std::size_t guid_frame_size = 17;

/// The size of the magic byte and the id or GUID at the start of `bytes`, or 0 if they are not there.
inline std::size_t id_size_in(std::string_view bytes) {
  if (bytes.size() >= id_frame_size && bytes[0] == id_magic) return id_frame_size;
  return bytes.size() >= guid_frame_size && bytes[0] == guid_magic ? guid_frame_size : 0;
}

/// The size of the message indexes at the start of `bytes`, or 0 if they are not valid.
std::size_t message_indexes_size_in(std::string_view bytes);

inline std::optional<std::string_view> id_header_in(const SerdeContext& context) {
  if (context.headers == nullptr) return std::nullopt;
  const std::optional<HeaderView> header = context.headers->last(id_header_of(context.part));
  return header ? header->value : std::nullopt;
}

/// One schema's frame for keys or for values, ready to be written.
class FrameBytes {
 public:
  /// Fails with `service_refused` if the schema has rules for writing.
  static Result<FrameBytes> of(const RegisteredSchema& schema, std::span<const std::int32_t> message_indexes,
                               const SerdeConfig& config, RecordPart part);

  /// Throws `Exception` if a header is due and the schema has no GUID.
  void write(std::string& out, const SerdeContext& context) const {
    if (context.headers != nullptr) {
      if (location_ == IdLocation::header) return set_header(context);
      // Readers look there first, and Streams passes an input's headers on to its outputs.
      context.headers->remove(id_header_of(context.part));
    }
    out.append(prefix_);
  }

 private:
  void set_header(const SerdeContext& context) const;

  IdLocation location_{};
  std::string prefix_;
  std::string header_;
};

}  // namespace weir::schema_registry
