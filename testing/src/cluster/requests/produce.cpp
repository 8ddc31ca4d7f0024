#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "testing/src/cluster/log/validation.hpp"
#include "testing/src/cluster/requests/handlers.hpp"

namespace weir::testing::model {
namespace {

using protocol::ProduceRequest;
using protocol::ProduceResponse;

constexpr protocol::Version first_with_zstd = 7;
constexpr protocol::Version first_with_abortable = 11;
constexpr protocol::Version first_that_adds = 12;
constexpr protocol::Version first_produce_by_id = 13;

/// One partition's part of a request.
struct Arrival {
  ProduceResponse::Partition* answer = nullptr;
  std::string_view bytes{};
  Partition* partition = nullptr;
  BatchHeader header{};
};

/// Asks the coordinator whether the batch belongs to a transaction, unless the partition is in that already.
ErrorCode verify_arrival(Model& model, const Call& call, const ProduceRequest& request, const Arrival& arrival) {
  const BatchHeader& header = arrival.header;
  const ProducerEpoch producer{header.producer_id, header.producer_epoch};
  Producers& producers = arrival.partition->producers();
  if (!header.is_transactional() || producers.is_in_transaction(producer)) return ErrorCode::none;
  if (!request.transactional_id) return ErrorCode::transactional_id_authorization_failed;

  const bool adds = call.version >= first_that_adds;
  producers.note_verification(header, adds);
  const ErrorCode error =
      model.transactions.verify(*request.transactional_id, producer, arrival.partition->name(), adds);
  // Older clients get errors that they know what to do with.
  switch (error) {
    case ErrorCode::transaction_abortable:
      return call.version >= first_with_abortable ? error : ErrorCode::invalid_txn_state;
    case ErrorCode::concurrent_transactions:
      return adds ? error : ErrorCode::not_enough_replicas;
    case ErrorCode::coordinator_not_available:
    case ErrorCode::coordinator_load_in_progress:
      return ErrorCode::not_enough_replicas;
    default:
      return error;
  }
}

ErrorCode prepare_arrival(Model& model, const Call& call, const ProduceRequest& request, const Topic* topic,
                          Arrival& arrival) {
  if (topic == nullptr && call.version >= first_produce_by_id) return ErrorCode::unknown_topic_id;
  if (topic != nullptr) arrival.partition = topic->find(arrival.answer->index);
  if (arrival.partition == nullptr) return ErrorCode::unknown_topic_or_partition;
  const Result<BatchHeader> header = read_produced_header(arrival.bytes);
  if (!header) {
    arrival.answer->error_message = header.error().cause();
    return header.error().code();
  }
  arrival.header = *header;
  if (header->compression() == Compression::zstd && call.version < first_with_zstd) {
    return ErrorCode::unsupported_compression_type;
  }
  if (request.acks < -1 || request.acks > 1) return ErrorCode::invalid_required_acks;
  if (topic->is_internal) return ErrorCode::invalid_topic;
  const ErrorCode error = arrival.partition->check_leader(call.broker);
  return error == ErrorCode::none ? verify_arrival(model, call, request, arrival) : error;
}

Result<void> store_arrival(Model& model, const ProduceRequest& request, const Arrival& arrival) {
  Partition& partition = *arrival.partition;
  ProduceResponse::Partition& answer = *arrival.answer;
  const Log& log = partition.log();
  answer.log_start_offset = log.start();
  if (request.acks == -1 && !model.controller.has_enough_replicas(partition)) {
    return Error(ErrorCode::not_enough_replicas, "fewer replicas are in sync than min.insync.replicas");
  }
  std::vector<Culprit> culprits;
  auto batch =
      admit(arrival.header, arrival.bytes, log.config(), model.context.agenda.wall_time(), model.codec, culprits);
  for (Culprit& culprit : culprits) answer.record_errors.push_back({culprit.index, std::move(culprit.cause)});
  if (!batch) return batch.error();

  if (const Producers::Written* first = partition.producers().find_duplicate(batch->header)) {
    answer.base_offset = first->base_offset;
    // Kafka reports it whichever kind of timestamp the topic has.
    answer.log_append_time_ms = first->max_timestamp;
    return {};
  }
  if (Result<void> checked = partition.producers().check(batch->header); !checked) return checked;
  if (log.config().stamps_append_time) answer.log_append_time_ms = batch->header.max_timestamp;
  answer.base_offset = partition.append(std::move(*batch));
  return {};
}

void produce_by(Model& model, Call& call, const ProduceRequest& request, Time patience);

void produce_later(Model& model, Call& call, Time patience) {
  struct Held {
    std::string body;
    Call call;
  };
  const auto held = std::make_shared<Held>(Held{std::string(call.body), std::move(call)});
  held->call.body = held->body;
  held->call.client_id = {};
  model.context.agenda.run_in(Millis(model.context.settings.add_partitions_backoff_ms), [&model, held, patience] {
    produce_by(model, held->call, protocol::decode<ProduceRequest>(held->body, held->call.version).value(), patience);
  });
}

/// Until `patience` runs out, the broker itself waits for the markers of the producer's last transaction.
void produce_by(Model& model, Call& call, const ProduceRequest& request, Time patience) {
  ProduceResponse response;
  response.responses.reserve(request.topic_data.size());
  std::vector<Arrival> arrivals;
  bool is_too_soon = false;
  for (const auto& data : request.topic_data) {
    const Topic* topic =
        call.version >= first_produce_by_id ? model.controller.find(data.topic_id) : model.controller.find(data.name);
    auto& answers =
        response.responses.emplace_back(ProduceResponse::Topic{data.name, data.topic_id}).partition_responses;
    answers.reserve(data.partition_data.size());
    for (const auto& part : data.partition_data) {
      answers.push_back({.index = part.index, .base_offset = -1});
      Arrival& arrival = arrivals.emplace_back(Arrival{&answers.back(), part.records.value_or("")});
      arrival.answer->error_code = prepare_arrival(model, call, request, topic, arrival);
      if (arrival.answer->error_code == ErrorCode::concurrent_transactions) is_too_soon = true;
    }
  }
  if (is_too_soon && model.context.agenda.now() < patience) return produce_later(model, call, patience);

  bool has_failed = false;
  for (const Arrival& arrival : arrivals) {
    ProduceResponse::Partition& answer = *arrival.answer;
    if (answer.error_code == ErrorCode::none) {
      const Result<void> stored = store_arrival(model, request, arrival);
      if (stored) continue;
      answer.error_code = stored.error().code();
      answer.error_message = stored.error().cause();
    }
    if (arrival.partition != nullptr) model.controller.point_to_leader(*arrival.partition, answer, response);
    has_failed = true;
  }
  if (request.acks != 0) return call.reply.send(response);
  // Nothing else would tell such a producer to look for the leader.
  has_failed ? call.reply.close() : call.reply.send_nothing();
}

}  // namespace

void handle(Model& model, Call& call, const ProduceRequest& request) {
  produce_by(model, call, request,
             model.context.agenda.in(Millis(model.context.settings.add_partitions_max_backoff_ms)));
}

}  // namespace weir::testing::model
