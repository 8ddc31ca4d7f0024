#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "client/src/machine/machine.hpp"
#include "client/src/metadata/metadata_source.hpp"
#include "producer/src/base/progress.hpp"
#include "producer/src/batching/accumulator.hpp"

namespace weir::producer {

/// Knows which topics are in use, and carries their metadata from the network thread to the accumulator and to calls
/// that wait for one.
class TopicWatcher final : public client::Machine {
 public:
  /// Who asks about a topic. Only a record may have the broker create it.
  enum class Asker { record, query };

  /// What is known of one partition.
  struct View {
    /// Rises with each answer of the brokers.
    std::uint64_t revision = 0;
    /// Of its topic; 0 while that takes no records.
    std::int32_t partition_count = 0;
    /// Why it is missing, as far as is known.
    std::optional<Error> cause{};
  };

  TopicWatcher(const ProducerConfig& config, client::MetadataSource& metadata, Accumulator& accumulator,
               Progress& progress);

  /// Asks the brokers about the topic now, and with every refresh until it is forgotten.
  void look_up(const std::string& topic, Asker asker);
  /// Zero while unknown. This counts as a use of the topic, and the first one looks it up.
  Uuid id_of(const std::string& topic);
  /// Lets a reshaped topic take records again.
  void resume(const std::string& topic);

  /// Forgets each topic that has been idle for `metadata.max.idle.ms`, provided that `release` can let go of it.
  /// Returns when to call again.
  Time forget_idle(Time now, const std::function<bool(const std::string&)>& release);

  /// The only method for other threads than the network's.
  View view(std::string_view topic, std::int32_t partition) const;

  void poll(Time now, client::Outbox& outbox) override;
  Time next_deadline() const override { return client::never; }

 private:
  void follow(const client::Cluster& cluster);
  bool awaits_answer(const std::string& topic) const;

  const client::Millis max_idle_;
  const bool allows_creation_;
  client::MetadataSource& metadata_;
  Accumulator& accumulator_;
  Progress& progress_;
  /// The first sweep that followed each topic's last use, or `never` if that is still to come. So no use reads a clock.
  std::map<std::string, Time> idle_since_;
  Time next_sweep_{};

  /// Only the network thread writes these, so it reads them without the lock.
  mutable std::mutex mutex_;
  std::uint64_t revision_ = 0;
  std::map<std::string, ErrorCode, std::less<>> refusals_;
  /// Why the last refresh failed.
  std::optional<Error> failure_;
};

}  // namespace weir::producer
