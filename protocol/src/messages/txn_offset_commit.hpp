#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/error_code.hpp>
#include <weir/topic_partition.hpp>

#include "protocol/src/messages/api_key.hpp"
#include "protocol/src/wire/versions.hpp"

namespace weir::protocol {

struct TxnOffsetCommitResponse {
  static constexpr Versions versions{0, 6}, flexible = since(3);

  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code = ErrorCode::none;

    static void fields(auto&& f) {
      using M = Partition;
      f("partition_index", &M::partition_index);
      f("error_code", &M::error_code);
    }
  };

  struct Topic {
    std::string name{};
    std::vector<Partition> partitions{};
    Uuid topic_id{};

    static void fields(auto&& f) {
      using M = Topic;
      f("name", &M::name, until(5));
      f("topic_id", &M::topic_id, since(6));
      f("partitions", &M::partitions);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics{};

  static void fields(auto&& f) {
    using M = TxnOffsetCommitResponse;
    f("throttle_time_ms", &M::throttle_time_ms);
    f("topics", &M::topics);
  }
};

struct TxnOffsetCommitRequest {
  using Response = TxnOffsetCommitResponse;
  static constexpr ApiKey api_key = ApiKey::txn_offset_commit;
  static constexpr Versions versions = Response::versions, flexible = Response::flexible;

  struct Partition {
    std::int32_t partition_index = 0;
    std::int64_t committed_offset = 0;
    std::int32_t committed_leader_epoch = -1;
    std::optional<std::string> committed_metadata{std::in_place};

    static void fields(auto&& f) {
      using M = Partition;
      f("partition_index", &M::partition_index);
      f("committed_offset", &M::committed_offset);
      f("committed_leader_epoch", &M::committed_leader_epoch, since(2));
      f("committed_metadata", &M::committed_metadata);
    }
  };

  struct Topic {
    std::string name{};
    std::vector<Partition> partitions{};
    Uuid topic_id{};

    static void fields(auto&& f) {
      using M = Topic;
      f("name", &M::name, until(5));
      f("topic_id", &M::topic_id, since(6));
      f("partitions", &M::partitions);
    }
  };

  std::string transactional_id{};
  std::string group_id{};
  std::int64_t producer_id = 0;
  std::int16_t producer_epoch = 0;
  std::int32_t generation_id_or_member_epoch = -1;
  std::string member_id{};
  std::optional<std::string> group_instance_id{};
  std::vector<Topic> topics{};

  static void fields(auto&& f) {
    using M = TxnOffsetCommitRequest;
    f("transactional_id", &M::transactional_id);
    f("group_id", &M::group_id);
    f("producer_id", &M::producer_id);
    f("producer_epoch", &M::producer_epoch);
    f("generation_id_or_member_epoch", &M::generation_id_or_member_epoch, since(3));
    f("member_id", &M::member_id, since(3));
    f("group_instance_id", &M::group_instance_id, since(3));
    f("topics", &M::topics);
  }
};

}  // namespace weir::protocol
