#include "schema_registry/src/client/answer_cache.hpp"

#include <absl/cleanup/cleanup.h>

namespace weir::schema_registry {
namespace {

constexpr std::size_t max_cached_bytes = std::size_t{64} << 20;
constexpr std::size_t max_misses = 10'000;

std::size_t bytes_in(const RegisteredSchema& found) {
  std::size_t bytes = found.schema.text.size() + found.subject.size();
  for (const Reference& each : found.schema.references) bytes += sizeof each + each.name.size() + each.subject.size();
  for (const Rule& each : found.rules) bytes += sizeof each + each.name.size() + each.type.size() + each.mode.size();
  return bytes;
}

}  // namespace

AnswerCache::AnswerCache(std::size_t capacity)
    : schemas_(capacity, max_cached_bytes), misses_(max_misses, max_cached_bytes) {}

Answer AnswerCache::get(const std::string& key, client::Millis miss_lifetime, const Deadline& deadline,
                        const std::function<Answer()>& ask) {
  std::unique_lock lock(mutex_);
  while (true) {
    if (const RegisteredSchema* known = schemas_.find(key)) return *known;
    if (const client::Time* end = misses_.find(key); end != nullptr && client::host().now() < *end) return std::nullopt;
    const auto other = flights_.find(key);
    if (other == flights_.end()) break;
    const std::shared_ptr<Flight> flight = other->second;
    if (!landed_.wait(lock, deadline.time, deadline.stop, [&] { return flight->has_landed; })) {
      if (deadline.stop.stop_requested()) return Error(ErrorCode::cancelled, "the request to the registry was stopped");
      return Error(ErrorCode::service_unavailable, "the registry has not answered in time");
    }
    if (flight->answer) return *flight->answer;
  }

  const std::shared_ptr<Flight> flight = flights_[key] = std::make_shared<Flight>();
  const std::uint64_t clearings_before = clearings_;
  const absl::Cleanup land = [&] {
    if (!lock.owns_lock()) lock.lock();
    flight->has_landed = true;
    flights_.erase(key);
    landed_.notify();
  };
  lock.unlock();
  Answer answer = ask();
  lock.lock();
  // The others have stops and timeouts of their own.
  if (answer || (!deadline.stop.stop_requested() && deadline.time == client::never)) flight->answer = answer;
  if (!answer || clearings_ != clearings_before) return answer;
  if (*answer) {
    schemas_.put(key, **answer, bytes_in(**answer));
  } else if (miss_lifetime.count() > 0) {
    misses_.put(key, client::after(client::host().now(), miss_lifetime));
  }
  return answer;
}

void AnswerCache::forget_misses() {
  const std::lock_guard lock(mutex_);
  misses_.clear();
}

void AnswerCache::clear() {
  const std::lock_guard lock(mutex_);
  schemas_.clear();
  misses_.clear();
  ++clearings_;
}

}  // namespace weir::schema_registry
