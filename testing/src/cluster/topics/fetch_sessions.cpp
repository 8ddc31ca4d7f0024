#include "testing/src/cluster/topics/fetch_sessions.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

namespace weir::testing::model {
namespace {

constexpr std::int32_t highest_number = std::numeric_limits<std::int32_t>::max();
/// A session that has been idle for this long gives way to a new one.
constexpr std::chrono::minutes stale_after{2};

void update_session(FetchSession& session, const protocol::FetchRequest& request) {
  for (const auto& topic : request.topics) {
    for (const auto& asked : topic.partitions) {
      const auto [entry, is_new] = session.index.try_emplace({topic.topic_id, asked.partition, topic.topic});
      if (is_new) entry->second = session.partitions.insert(session.partitions.end(), {topic.topic, topic.topic_id});
      entry->second->asked = asked;
    }
  }
  if (!is_incremental(request)) return;
  for (const auto& topic : request.forgotten_topics_data) {
    for (const std::int32_t index : topic.partitions) {
      const auto entry = session.index.extract({topic.topic_id, index, topic.topic});
      if (entry) session.partitions.erase(entry.mapped());
    }
  }
}

}  // namespace

Result<std::shared_ptr<FetchSession>> FetchSessions::apply(const protocol::FetchRequest& request, bool uses_topic_ids) {
  if (!is_incremental(request)) {
    sessions_.erase(request.session_id);
    auto session = std::make_shared<FetchSession>();
    session->uses_topic_ids = uses_topic_ids;
    session->used_at = context_.agenda.now();
    update_session(*session, request);
    if (request.session_epoch == 0 && !session->partitions.empty()) keep_if_room(session);
    return session;
  }

  const auto found = sessions_.find(request.session_id);
  if (found == sessions_.end()) return Error(ErrorCode::fetch_session_id_not_found, "there is no such session");
  std::shared_ptr<FetchSession> session = found->second;
  if (request.session_epoch != session->next_epoch) {
    return Error(ErrorCode::invalid_fetch_session_epoch, "the session is at another epoch");
  }
  if (uses_topic_ids != session->uses_topic_ids) {
    return Error(ErrorCode::fetch_session_topic_id_error, "a session has either names or ids");
  }
  session->next_epoch = session->next_epoch % highest_number + 1;
  session->used_at = context_.agenda.now();
  update_session(*session, request);
  if (session->partitions.empty()) {
    sessions_.erase(found);
    session->id = 0;
  }
  return session;
}

void FetchSessions::keep_if_room(const std::shared_ptr<FetchSession>& session) {
  if (std::ssize(sessions_) >= context_.settings.fetch_sessions) {
    const auto idlest = std::ranges::min_element(sessions_, {}, [](const auto& each) { return each.second->used_at; });
    if (idlest == sessions_.end() || session->used_at - idlest->second->used_at <= stale_after) return;
    sessions_.erase(idlest);
  }
  while (session->id == 0 || sessions_.contains(session->id)) {
    session->id = static_cast<std::int32_t>(context_.random() % highest_number);
  }
  sessions_[session->id] = session;
}

}  // namespace weir::testing::model
