#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <absl/hash/hash.h>

#include <weir/schema_registry/client.hpp>

#include "client/src/host/host.hpp"
#include "schema_registry/src/framing/pinned_table.hpp"
#include "schema_registry/src/framing/schema_reader.hpp"
#include "schema_registry/src/framing/wire.hpp"

namespace weir::schema_registry {

struct WritePlan {
  Plan plan{};
  std::vector<std::int32_t> message_indexes{};
};

/// What a `SchemaWriter` needs to know about a serde's type. Its functions are called without a lock.
struct WriteFormat {
  SchemaType type{};
  /// Empty if the schema has none.
  std::string record_name{};
  /// The serde's own schema. It may have to register what that refers to.
  std::function<Result<Schema>(const Wait&)> own_schema{};
  std::function<Result<WritePlan>(const Wait&)> plan_for_own{};
  /// For the schema that `use.latest.version` or `use.schema.id` has chosen.
  std::function<Result<WritePlan>(const ResolvedSchema&, bool is_strict)> plan_for_other{};
};

/// Registers the schema or looks it up, as the client's `SerdeConfig` says.
Result<RegisteredSchema> register_or_look_up(const Client& registry, const std::string& subject, const Schema& schema,
                                             const Wait& wait);

/// The writing half of a serde: it chooses the schema for each topic, and frames records with it. Thread-safe.
class SchemaWriter {
 public:
  SchemaWriter(const Client& registry, WriteFormat format);

  /// Writes the frame and calls `encode(const void* plan)`, which appends the payload. A known topic costs no lock and
  /// no allocation. Throws `Exception`, and then leaves `out` as it was.
  void write(std::string& out, const SerdeContext& context, const auto& encode) {
    const Choice& choice = choice_for(context);
    const std::size_t start = out.size();
    choice.frame.write(out, context);
    try {
      encode(choice.plan.get());
    } catch (...) {
      out.resize(start);
      throw;
    }
  }

 private:
  struct Choice {
    std::int32_t id;
    FrameBytes frame;
    Plan plan;
  };

  struct Topic {
    Topic(const Choice* first, client::Time first_expiry) : choice(first), expiry(first_expiry) {}

    std::atomic<const Choice*> choice;
    /// On the coarse clock.
    std::atomic<client::Time> expiry;
  };
  using Topics = PinnedTable<Topic, absl::Hash<std::string_view>>;

  struct Found {
    RegisteredSchema schema;
    bool is_own;
  };

  Topics& topics_of(const SerdeContext& context) {
    return context.is_lookup ? looked_up_ : topics_[static_cast<std::size_t>(context.part)];
  }

  const Choice& choice_for(const SerdeContext& context) {
    if (const Topic* topic = topics_of(context).find(context.topic)) [[likely]] {
      const client::Time expiry = topic->expiry.load(std::memory_order_relaxed);
      if (expiry == client::never || client::host().coarse_time() < expiry) [[likely]] {
        return *topic->choice.load(std::memory_order_acquire);
      }
    }
    return choose(context);
  }

  const Choice& choose(const SerdeContext& context);
  Result<Found> find_schema(const SerdeContext& context) const;
  Result<Choice> prepare(const Found& found, const SerdeContext& context) const;
  client::Time next_expiry(RecordPart part) const;

  Client registry_;
  WriteFormat format_;
  /// For keys and for values. Nothing is forgotten, since a key's bytes must not change.
  std::array<Topics, 2> topics_;
  Topics looked_up_;

  std::mutex mutex_;
  /// A replaced one stays too, since another thread may be writing with it.
  std::list<Choice> choices_;
};

}  // namespace weir::schema_registry
