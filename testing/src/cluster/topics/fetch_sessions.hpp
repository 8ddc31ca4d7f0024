#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include <weir/result.hpp>

#include "protocol/src/messages/fetch.hpp"
#include "testing/src/cluster/base/context.hpp"

namespace weir::testing::model {

struct FetchedPartition {
  /// Where the request gave an id, it stays empty until the broker has known that id.
  std::string topic{};
  Uuid topic_id{};
  protocol::FetchRequest::Partition asked{};
  /// What the client was told last.
  std::int64_t high_watermark = -1;
  std::int64_t log_start = -1;
};

/// The partitions of a fetch, in the order in which they are served. A fetch without a session has one with id 0.
struct FetchSession {
  using Key = std::tuple<Uuid, std::int32_t, std::string>;

  std::int32_t id = 0;
  std::int32_t next_epoch = 1;
  bool uses_topic_ids = false;
  Time used_at{};
  std::list<FetchedPartition> partitions{};
  std::map<Key, std::list<FetchedPartition>::iterator> index{};
};

/// One broker's.
class FetchSessions {
 public:
  explicit FetchSessions(Context& context) : context_(context) {}

  /// Opens, continues or closes a session as the request says.
  Result<std::shared_ptr<FetchSession>> apply(const protocol::FetchRequest& request, bool uses_topic_ids);
  void clear() { sessions_.clear(); }

 private:
  void keep_if_room(const std::shared_ptr<FetchSession>& session);

  Context& context_;
  std::map<std::int32_t, std::shared_ptr<FetchSession>> sessions_;
};

/// Such a request lists only what has changed, and so does its answer.
inline bool is_incremental(const protocol::FetchRequest& request) {
  return request.session_epoch != 0 && request.session_epoch != -1;
}

}  // namespace weir::testing::model
