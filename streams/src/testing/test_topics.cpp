#include <fmt/core.h>

#include <weir/streams/test_topics.hpp>

namespace weir::detail {

void TestTopics::check_read(const Result<void>& read, const char* part, const weir::Record& record) {
  if (read) return;
  throw Exception(read.error()
                      .with_context(fmt::format("cannot read a record's {}", part))
                      .with_partition({record.topic, record.partition})
                      .with_offset(record.offset));
}

}  // namespace weir::detail
