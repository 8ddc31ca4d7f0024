#include <limits>

#include <weir/streams/detail/store/timed_rows.hpp>
#include <weir/streams/windowed.hpp>

namespace weir::detail {

streams::Window window_from(Timestamp start, std::int64_t size) {
  Timestamp end = 0;
  if (__builtin_add_overflow(start, size, &end)) end = std::numeric_limits<Timestamp>::max();
  return {start, end};
}

Result<Timestamp> take_last_time(std::string_view& bytes) {
  Timestamp time = 0;
  if (bytes.size() < sizeof time)
    return Error(ErrorCode::deserialization_failed, "a windowed key is too short for its window");
  const std::size_t rest = bytes.size() - sizeof time;
  if (auto read = streams::Serde<Timestamp>::deserialize(bytes.substr(rest), time); !read) return read.error();
  bytes = bytes.substr(0, rest);
  return time;
}

void throw_negative_window() {
  throw Exception({ErrorCode::invalid_timestamp, "a store cannot hold a window that starts or ends before time 0"});
}

}  // namespace weir::detail
