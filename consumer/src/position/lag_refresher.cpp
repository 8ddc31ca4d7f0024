#include "consumer/src/position/lag_refresher.hpp"

namespace weir::consumer {

void LagRefresher::refresh(AssignedPartition& partition) {
  partition.end_question = next_question_;
  unasked_.insert(*partition.name);
}

void LagRefresher::poll(client::Time now) {
  if (unasked_.empty()) return;
  OffsetQuery query{.deadline = client::after(now, context_.config.client.request_timeout)};
  for (const TopicPartition& name : std::exchange(unasked_, {})) query.times[name] = latest_timestamp;
  query.answer =
      context_.mailbox.relay<PartitionAnswers<ListedOffset>>([this, question = next_question_++](const auto& answers) {
        for (const auto& [name, end] : answers) take_answer(question, name, end);
      });
  context_.network->send(std::move(query));
}

void LagRefresher::take_answer(std::uint64_t question, const TopicPartition& name, const Result<ListedOffset>& end) {
  AssignedPartition* partition = context_.subscriptions.find(name);
  if (partition == nullptr || partition->end_question != question) return;
  if (!end && end.error().recovery() == Recovery::retry) return refresh(*partition);
  if (end) {
    partition->listed_end = end->offset;
    partition->end_offset = partition->end_offset.value_or(end->offset);
  } else {
    context_.errors.push(end.error());
  }
  partition->end_question = 0;
  has_news_ = true;
}

}  // namespace weir::consumer
