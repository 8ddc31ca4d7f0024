#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <weir/streams/streams_config.hpp>

#include "client/src/logger.hpp"
#include "streams/src/base/copied_records.hpp"
#include "streams/src/output/record_collector.hpp"

namespace weir::streams {

enum class Stage { deserialization, processing, production };

/// Where something happened.
struct Origin {
  TaskId task{};
  /// Must last as long as the thread.
  std::string_view node{};
  /// Null if no input record is being processed.
  const RecordView* input = nullptr;
  Timestamp timestamp = no_timestamp;
};

/// Applies the config's error handlers for one thread.
class ErrorPolicy {
 public:
  /// The arguments must outlive the policy. Once that is gone, the collector may only be destroyed.
  ErrorPolicy(const Config& config, RecordCollector& collector, const client::Logger& log);

  const Config& config() const { return config_; }
  const client::Logger& log() const { return log_; }

  /// Asks the handler, and returns if processing may go on. Otherwise it dooms the collector and throws. A failure
  /// that the collector already has is thrown without asking.
  void handle(Stage stage, const Error& error, const Origin& origin);

  /// Sends a sink's record. If the producer refuses it outright, that is thrown for the caller to `handle`. The
  /// broker's refusal is handled in `flush()`, which this calls if the inputs that are kept for it take too much
  /// memory.
  void send(const ProducerRecord& record, const Origin& origin);

  /// Flushes the collector, and deals with the records that the brokers have refused.
  void flush();

  /// Forgets those records, after the collector has settled.
  void discard();

  std::uint64_t skipped_records() const { return skipped_records_; }
  std::uint64_t dead_letters() const { return dead_letters_; }

 private:
  /// An input whose outputs are on their way, in case the handler has to be asked about one.
  struct KeptInput {
    explicit KeptInput(const RecordView& record) : copy({&record, 1}) {}

    const RecordView& view() const { return copy.views().front(); }

    CopiedRecords copy;
    /// In flight, or refused and not yet handled.
    std::int64_t unsettled_outputs = 0;
  };

  struct Refusal {
    Error error;
    Origin origin;
    /// Owns the origin's input.
    std::shared_ptr<KeptInput> input;
  };

  void decide(Stage stage, const Failure& failure);
  Result<Handling> ask(Stage stage, const Failure& failure) const;
  void send_dead_letter(const Failure& failure);
  Result<void> send_tracked(const ProducerRecord& record, Origin origin);
  std::shared_ptr<KeptInput> keep(const RecordView& input);
  void release(KeptInput* input);

  const Config& config_;
  RecordCollector& collector_;
  const client::Logger& log_;
  /// Only if the handler may let a refused record pass.
  bool tracks_deliveries_;
  std::uint64_t skipped_records_ = 0;
  std::uint64_t dead_letters_ = 0;

  std::weak_ptr<KeptInput> latest_input_;
  /// Of the inputs that have unsettled outputs.
  std::int64_t kept_bytes_ = 0;
  std::vector<Refusal> refusals_;
};

}  // namespace weir::streams
