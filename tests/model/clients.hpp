#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include <weir/consumer.hpp>
#include <weir/testing.hpp>

// Programs on the plain clients, written as the manual has them, for a simulator's processes to run.

namespace weir::model {

/// What the programs have seen. A process that has crashed adds nothing.
struct Journal {
  struct Place {
    std::int32_t partition = 0;
    std::int64_t offset = 0;

    friend auto operator<=>(const Place&, const Place&) = default;
  };

  /// Events are numbered as they are sent. Each process that sends has a number too.
  std::map<std::int64_t, int> senders{};
  std::map<std::int64_t, Place> acknowledged{};
  std::set<std::int64_t> not_persisted{};
  /// By topic.
  std::map<std::string, std::map<Place, std::string>> read{};
  /// What a member has read of a partition in one ownership of it.
  struct Run {
    std::string topic{};
    std::vector<Place> places{};
  };
  std::vector<Run> runs{};
  std::set<std::string> committed_transactions{};
  std::set<std::string> aborted_transactions{};
  int lives = 0;
  bool is_input_over = false;
};

/// Writes numbered events to "events", until the input is over.
void produce_events(const ProducerConfig& config, Journal& journal, const std::stop_token& stop);
/// Reads the topic in a group.
void consume_topic(const ConsumerConfig& config, const std::string& topic, Journal& journal,
                   const std::stop_token& stop);
/// Copies "events" to "copies" exactly once, as "<event>@<transaction>". It aborts some transactions on purpose.
void copy_events(const ConsumerConfig& reading, const ProducerConfig& writing, Journal& journal,
                 const std::stop_token& stop);

}  // namespace weir::model
