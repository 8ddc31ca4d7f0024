#include <memory>
#include <utility>

#include "streams/src/output/record_collector.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::earlier_failure {
namespace {

/// Answers every send and flush with one error.
class Failing final : public streams::OutputProducer {
 public:
  explicit Failing(Error error) : error_(std::move(error)) {}

  Result<void> send(const ProducerRecord&, DeliveryCallback, const Wait&) override { return error_; }
  Result<void> flush(const Wait&) override { return error_; }
  Result<std::int32_t> partition_count(std::string_view, const Wait&) override { return 1; }
  Result<void> init_transactions(const Wait&) override { return {}; }
  Result<void> begin_transaction() override { return {}; }
  Result<void> send_offsets_to_transaction(const Offsets&, const GroupMetadata&, const Wait&) override { return {}; }
  Result<void> commit_transaction(const Wait&) override { return {}; }
  Result<void> close(const Wait&) override { return {}; }

 private:
  Error error_;
};

TEST_CASE("An earlier record's failure is not offered to a handler, and rolls the thread back if it may pass") {
  const ErrorCode code = GENERATE(ErrorCode::message_too_large, ErrorCode::timed_out, ErrorCode::unknown_member_id);
  const Error loss = Error(code, "an earlier record failed").with_partition({"out", 0}).with_recovery(Recovery::fatal);
  const auto open = [&]() -> Result<std::unique_ptr<streams::OutputProducer>> {
    return std::make_unique<Failing>(loss);
  };
  streams::RecordCollector collector(open, false, {});
  if (GENERATE(false, true)) {
    CHECK_THROWS_WITH(collector.try_send({.topic = "out"}, {}), mentions("earlier record"));
  } else {
    CHECK_THROWS_WITH(collector.flush(), mentions("earlier record"));
  }
  CHECK(collector.failure().value().recovery() ==
        (code == ErrorCode::message_too_large ? Recovery::fatal : Recovery::retry));
}

}  // namespace
}  // namespace weir::test::earlier_failure
