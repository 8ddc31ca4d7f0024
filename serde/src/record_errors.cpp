#include <exception>

#include <fmt/core.h>

#include <weir/serde.hpp>

namespace weir::detail {
namespace {

std::string_view name_of(RecordPart part) { return part == RecordPart::key ? "key" : "value"; }

}  // namespace

Error serde_error(ErrorCode code) try { throw; } catch (const Exception& failure) {
  return failure.error();
} catch (const std::exception& failure) {
  return {code, failure.what()};
}

Error unreadable_part(const Error& error, RecordPart part, const TopicPartition& partition, std::int64_t offset) {
  return error.with_context(fmt::format("cannot read a record's {}", name_of(part)))
      .with_partition(partition)
      .with_offset(offset);
}

Error unwritable_part(const Error& error, const SerdeContext& context) {
  return error.with_context(fmt::format("cannot write a record's {}", name_of(context.part)))
      .with_topic(std::string(context.topic));
}

}  // namespace weir::detail
