#include "testing/src/cluster/topics/fetches.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

namespace weir::testing::model {
namespace {

using protocol::FetchResponse;

constexpr protocol::Version first_from_followers = 11;
constexpr protocol::Version first_fetch_by_id = 13;
constexpr protocol::Version first_fetch_with_leader = 16;

std::size_t byte_count(std::int32_t asked) { return static_cast<std::size_t>(std::max(asked, 0)); }

}  // namespace

Fetches::Fetches(Context& context, const Controller& controller)
    : context_(context), controller_(controller), sessions_(controller.brokers().size(), FetchSessions(context)) {}

void Fetches::serve(Call& call, const protocol::FetchRequest& request) {
  auto session = sessions_[static_cast<std::size_t>(call.broker - 1)].apply(request, call.version >= first_fetch_by_id);
  if (!session) return call.reply.send(FetchResponse{.error_code = session.error().code()});
  Fetch fetch{.reply = std::move(call.reply),
              .broker = call.broker,
              .version = call.version,
              .session = *session,
              .next_epoch = (*session)->next_epoch,
              .is_incremental = is_incremental(request),
              .reads_committed = request.isolation_level == 1,
              .max_bytes = byte_count(std::min(request.max_bytes, context_.settings.fetch_max_bytes)),
              .deadline = context_.agenda.in(Millis(request.max_wait_ms))};
  fetch.min_bytes = std::min(byte_count(request.min_bytes), fetch.max_bytes);

  // As in Kafka, a partition that does not exist does not cut the wait for the others short.
  const Totals totals = read(fetch);
  if (request.max_wait_ms <= 0 || totals.existing == 0 || totals.is_urgent || totals.bytes >= fetch.min_bytes) {
    return answer(fetch, totals);
  }
  wait(std::move(fetch));
}

void Fetches::wait(Fetch fetch) {
  const auto waiting = waiting_.emplace(waiting_.end());
  waiting->fetch = std::move(fetch);
  Timer& timer = waiting->timer.emplace(context_.agenda, [this, waiting] { look_again(waiting); });
  timer.start_at(waiting->fetch.deadline);
  waiting->watched.reserve(readings_.size());
  for (const Reading& reading : readings_) {
    if (reading.partition != nullptr) waiting->watched.emplace_back(*reading.partition)->watch(timer);
  }
}

void Fetches::look_again(std::list<Waiting>::iterator waiting) {
  Fetch& fetch = waiting->fetch;
  const Totals totals = read(fetch);
  if (context_.agenda.now() < fetch.deadline && totals.existing == waiting->watched.size() && !totals.is_urgent &&
      totals.bytes < fetch.min_bytes) {
    return waiting->timer->start_at(fetch.deadline);
  }
  answer(fetch, totals);
  for (const auto& partition : waiting->watched) partition->unwatch(*waiting->timer);
  waiting_.erase(waiting);
}

Fetches::Totals Fetches::read(const Fetch& fetch) {
  Totals totals;
  readings_.clear();
  std::list<FetchedPartition>& partitions = fetch.session->partitions;
  for (auto wanted = partitions.begin(); wanted != partitions.end(); ++wanted) {
    Reading& reading = readings_.emplace_back(Reading{.wanted = wanted});
    locate(fetch, reading);
    if (reading.partition == nullptr) continue;
    ++totals.existing;
    if (reading.error != ErrorCode::none || reading.divergence.offset >= 0) {
      totals.is_urgent = true;
      continue;
    }
    const Log& log = (*reading.partition)->log();
    const std::size_t room = fetch.max_bytes - std::min(fetch.max_bytes, totals.bytes);
    reading.slice = log.slice(wanted->asked.fetch_offset, fetch.reads_committed ? log.stable_end() : log.end(),
                              std::min(room, byte_count(wanted->asked.partition_max_bytes)), totals.bytes == 0);
    totals.bytes += reading.slice.size;
  }
  return totals;
}

void Fetches::locate(const Fetch& fetch, Reading& reading) const {
  FetchedPartition& wanted = *reading.wanted;
  const auto& asked = wanted.asked;
  const bool by_id = fetch.session->uses_topic_ids;
  const Topic* topic =
      by_id && wanted.topic.empty() ? controller_.find(wanted.topic_id) : controller_.find(wanted.topic);
  if (topic != nullptr && wanted.topic.empty()) wanted.topic = topic->name;
  if (topic == nullptr || topic->find(asked.partition) == nullptr) {
    reading.error = by_id && wanted.topic.empty() ? ErrorCode::unknown_topic_id : ErrorCode::unknown_topic_or_partition;
    return;
  }
  reading.partition = &topic->partitions[static_cast<std::size_t>(asked.partition)];
  const Partition& partition = **reading.partition;
  if (by_id && topic->id != wanted.topic_id) {
    reading.error = ErrorCode::inconsistent_topic_id;
  } else if (fetch.version >= first_from_followers) {
    reading.error = partition.check_replica(fetch.broker, asked.current_leader_epoch);
  } else {
    reading.error = partition.check_leader(fetch.broker, asked.current_leader_epoch);
  }
  if (reading.error != ErrorCode::none) return;

  const Log& log = partition.log();
  bool is_in_range = asked.fetch_offset >= log.start();
  if (is_in_range && asked.last_fetched_epoch >= 0) {
    const EpochOffset end = log.end_of_epoch(asked.last_fetched_epoch);
    is_in_range = end.offset >= 0;
    if (is_in_range && (end.epoch < asked.last_fetched_epoch || end.offset < asked.fetch_offset)) {
      reading.divergence = end;
      return;
    }
  }
  if (!is_in_range || asked.fetch_offset > log.end()) reading.error = ErrorCode::offset_out_of_range;
}

void Fetches::answer(Fetch& fetch, const Totals& totals) {
  FetchSession& session = *fetch.session;
  if (session.next_epoch != fetch.next_epoch) {
    return fetch.reply.send(FetchResponse{.error_code = ErrorCode::invalid_fetch_session_epoch});
  }
  // The response's views stay valid, because this is all the room that they take.
  records_.clear();
  records_.reserve(totals.bytes);
  FetchResponse response{.session_id = session.id};
  for (const Reading& reading : readings_) {
    FetchedPartition& wanted = *reading.wanted;
    FetchResponse::Partition part = describe(fetch, reading, response);
    const bool is_news = part.error_code != ErrorCode::none || reading.slice.size > 0 ||
                         reading.divergence.offset >= 0 || part.high_watermark != wanted.high_watermark ||
                         part.log_start_offset != wanted.log_start;
    wanted.high_watermark = part.high_watermark;
    wanted.log_start = part.log_start_offset;
    if (fetch.is_incremental && !is_news) continue;
    if (fetch.is_incremental && reading.slice.size > 0) {
      session.partitions.splice(session.partitions.end(), session.partitions, reading.wanted);
    }
    auto& topics = response.responses;
    if (topics.empty() || topics.back().topic_id != wanted.topic_id || topics.back().topic != wanted.topic) {
      topics.push_back({wanted.topic, wanted.topic_id});
    }
    topics.back().partitions.push_back(std::move(part));
  }
  fetch.reply.send(response);
}

FetchResponse::Partition Fetches::describe(const Fetch& fetch, const Reading& reading, FetchResponse& response) {
  FetchResponse::Partition part{.partition_index = reading.wanted->asked.partition,
                                .error_code = reading.error,
                                .high_watermark = -1,
                                .aborted_transactions = std::nullopt,
                                .records = std::string_view("")};
  if (reading.partition == nullptr) return part;
  const Partition& partition = **reading.partition;
  if (reading.error != ErrorCode::none) {
    if (fetch.version >= first_fetch_with_leader) controller_.point_to_leader(partition, part, response);
    return part;
  }
  const Log& log = partition.log();
  part.high_watermark = log.end();
  part.last_stable_offset = log.stable_end();
  part.log_start_offset = log.start();
  part.diverging_epoch = {reading.divergence.epoch, reading.divergence.offset};
  if (reading.slice.size > 0) {
    log.copy(reading.slice, records_);
    part.records = records_.view().substr(records_.size() - reading.slice.size);
  }
  if (!fetch.reads_committed) return part;
  part.aborted_transactions.emplace();
  for (const AbortedTransaction& aborted : log.aborted_in(reading.slice)) {
    part.aborted_transactions->push_back({aborted.producer_id, aborted.first_offset});
  }
  return part;
}

}  // namespace weir::testing::model
