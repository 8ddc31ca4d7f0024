#pragma once

#include <atomic>
#include <cstdint>
#include <stop_token>

#include <weir/streams/streams_config.hpp>

#include "client/src/logger.hpp"
#include "streams/src/output/error_policy.hpp"
#include "streams/src/output/record_collector.hpp"
#include "streams/src/output/repartition_purger.hpp"
#include "streams/src/ports/clients.hpp"
#include "streams/src/restore/restorer.hpp"
#include "streams/src/state/state_registry.hpp"
#include "streams/src/task/thread_meter.hpp"

namespace weir::streams {

class GlobalStores;
class QueryDirectory;

/// What the tasks of an instance share, whichever thread runs them.
struct InstanceServices {
  const Config& config;
  const Plan& plan;
  Environment& environment;
  StateRegistry& registry;
  Restorer& restorer;
  Uuid process_id;
  /// Asks the thread to commit and end.
  std::stop_token stop;
  /// Ends whatever still blocks when the time to close has run out.
  std::stop_token abort;
  /// Null purges nothing.
  RepartitionPurger* purger = nullptr;
  /// How many threads share the stores' memory. Null means `num.stream.threads`.
  const std::atomic<std::int32_t>* stream_thread_count = nullptr;
  /// Null if there are none. A stream thread needs them loaded.
  GlobalStores* globals = nullptr;
  /// Null serves no queries.
  QueryDirectory* queries = nullptr;
};

/// What the tasks of a thread share.
struct ThreadServices {
  const InstanceServices& instance;
  InputConsumer& consumer;
  RecordCollector& collector;
  ErrorPolicy& errors;
  const client::Logger& log;
  /// Null counts nothing.
  ThreadMeter* meter = nullptr;
};

}  // namespace weir::streams
