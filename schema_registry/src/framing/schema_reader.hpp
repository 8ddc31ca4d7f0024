#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>

#include <weir/schema_registry/client.hpp>

#include "schema_registry/src/framing/pinned_table.hpp"
#include "schema_registry/src/framing/wire.hpp"
#include "schema_registry/src/lru.hpp"

namespace weir::schema_registry {

/// What a format has worked out for one schema. Only the format knows its type.
using Plan = std::shared_ptr<const void>;

/// The reading half of a serde: it finds the plan for each record's schema. Thread-safe.
class SchemaReader {
 public:
  /// It is called without a lock, and seldom more than once for a schema. A plan may be null.
  using Planner = std::function<Result<Plan>(const ResolvedSchema&, std::span<const std::int32_t> message_indexes)>;

  SchemaReader(const Client& registry, SchemaType type, Planner planner);

  /// Returns `decode(const void* plan, std::string_view payload)`. A known schema costs no lock and no allocation.
  Result<void> read(std::string_view bytes, const SerdeContext& context, const auto& decode) {
    const auto [frame, payload] = split(bytes, context);
    if (const Plan* plan = frame.size() >= id_frame_size ? pinned_.find(frame) : nullptr) [[likely]] {
      return decode(plan->get(), payload);
    }
    const Result<Plan> plan = load(frame, bytes, context);
    if (!plan) return plan.error();
    return decode(plan->get(), payload);
  }

 private:
  struct Parts {
    /// The prefix or the header. It need not be valid, but then it has no plan.
    std::string_view frame;
    std::string_view payload;
  };

  struct FrameHash {
    std::size_t operator()(std::string_view frame) const {
      std::uint32_t first = 0;
      std::uint32_t last = 0;
      std::memcpy(&first, frame.data() + 1, sizeof first);
      std::memcpy(&last, frame.data() + frame.size() - sizeof last, sizeof last);
      const std::uint64_t mixed = (std::uint64_t{first} << 16 ^ last) * 0x9e37'79b9'7f4a'7c15;
      return mixed >> 48;
    }
  };

  Parts split(std::string_view bytes, const SerdeContext& context) const {
    if (const auto header = id_header_in(context)) return {*header, bytes};
    std::size_t size = id_size_in(bytes);
    if (type_ == SchemaType::protobuf && size > 0) size += message_indexes_size_in(bytes.substr(size));
    return {bytes.substr(0, size), bytes.substr(size)};
  }

  Result<Plan> load(std::string_view key, std::string_view bytes, const SerdeContext& context);

  Client registry_;
  SchemaType type_;
  Planner planner_;
  PinnedTable<Plan, FrameHash> pinned_;

  std::mutex mutex_;
  /// The schemas that came when `pinned_` was full, and those whose records cannot be read.
  Lru<Result<Plan>> others_;
};

}  // namespace weir::schema_registry
