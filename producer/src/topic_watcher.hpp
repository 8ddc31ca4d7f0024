#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "client/src/machine/machine.hpp"
#include "client/src/metadata/metadata_source.hpp"
#include "producer/src/accumulator.hpp"
#include "producer/src/progress.hpp"

namespace weir::producer {

/// Carries metadata from the network thread to the accumulator, and to calls that wait for a topic.
class TopicWatcher final : public client::Machine {
 public:
  struct View {
    std::shared_ptr<const client::Cluster> cluster = std::make_shared<client::Cluster>();
    /// Why the last refresh failed.
    std::optional<Error> failure{};
  };

  TopicWatcher(const ProducerConfig& config, client::MetadataSource& metadata, Accumulator& accumulator,
               Progress& progress);

  /// Asks the brokers about the topic, now and with every later refresh. They may create it.
  /// A topic that they keep refusing is forgotten some minutes after the last call.
  void look_up(const std::string& topic);

  /// The only method for other threads than the network's. The accumulator knows whatever it shows.
  View view() const;

  void poll(Time now, client::Outbox& outbox) override;
  Time next_deadline() const override { return client::never; }

 private:
  void forget_refused(Time now);

  const client::Millis patience_;
  client::MetadataSource& metadata_;
  Accumulator& accumulator_;
  Progress& progress_;
  client::TopicInterest interest_;
  std::map<std::string, Time> refused_since_;

  /// Only the network thread writes the view, so it reads it without the lock.
  mutable std::mutex mutex_;
  View view_;
};

}  // namespace weir::producer
