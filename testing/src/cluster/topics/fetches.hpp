#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "protocol/src/messages/fetch.hpp"
#include "testing/src/cluster/base/channel.hpp"
#include "testing/src/cluster/topics/controller.hpp"
#include "testing/src/cluster/topics/fetch_sessions.hpp"

namespace weir::testing::model {

/// Answers fetches, and holds those that wait for records.
class Fetches {
 public:
  Fetches(Context& context, const Controller& controller);

  void serve(Call& call, const protocol::FetchRequest& request);
  void forget_sessions(std::int32_t broker) { sessions_[static_cast<std::size_t>(broker - 1)].clear(); }

 private:
  struct Fetch {
    Reply reply{};
    std::int32_t broker = 0;
    protocol::Version version = 0;
    std::shared_ptr<FetchSession> session{};
    /// Of the session, when this fetch came.
    std::int32_t next_epoch = 0;
    bool is_incremental = false;
    bool reads_committed = false;
    std::size_t min_bytes = 0;
    std::size_t max_bytes = 0;
    Time deadline{};
  };

  struct Waiting {
    Fetch fetch{};
    std::vector<std::shared_ptr<Partition>> watched{};
    std::optional<Timer> timer{};
  };

  /// What a fetch would get from one partition now.
  struct Reading {
    std::list<FetchedPartition>::iterator wanted{};
    /// Null if the partition does not exist.
    const std::shared_ptr<Partition>* partition = nullptr;
    ErrorCode error = ErrorCode::none;
    EpochOffset divergence{};
    Slice slice{};
  };

  struct Totals {
    std::size_t bytes = 0;
    std::size_t existing = 0;
    /// Whether one that exists has an error or has diverged.
    bool is_urgent = false;
  };

  void wait(Fetch fetch);
  void look_again(std::list<Waiting>::iterator waiting);
  /// Fills `readings_`.
  Totals read(const Fetch& fetch);
  void locate(const Fetch& fetch, Reading& reading) const;
  void answer(Fetch& fetch, const Totals& totals);
  protocol::FetchResponse::Partition describe(const Fetch& fetch, const Reading& reading,
                                              protocol::FetchResponse& response);

  Context& context_;
  const Controller& controller_;
  std::vector<FetchSessions> sessions_;
  std::list<Waiting> waiting_;
  std::vector<Reading> readings_;
  protocol::Buffer records_;
};

}  // namespace weir::testing::model
