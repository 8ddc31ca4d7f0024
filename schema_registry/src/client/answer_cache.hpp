#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <weir/result.hpp>
#include <weir/schema_registry/schema.hpp>

#include "client/src/host/condition.hpp"
#include "schema_registry/src/client/rest.hpp"
#include "schema_registry/src/lru.hpp"

namespace weir::schema_registry {

/// Empty if the registry says that it has no such schema.
using Answer = Result<std::optional<RegisteredSchema>>;

/// Remembers schemas by the request that found them. Thread-safe.
class AnswerCache {
 public:
  explicit AnswerCache(std::size_t capacity);

  /// Calls `ask` unless the answer is known, or another thread is asking for it. An empty answer is remembered for
  /// `miss_lifetime`, and an error not at all.
  Answer get(const std::string& key, client::Millis miss_lifetime, const Deadline& deadline,
             const std::function<Answer()>& ask);

  void forget_misses();
  void clear();

 private:
  /// A request under way.
  struct Flight {
    bool has_landed = false;
    /// Stays empty if it holds only for the thread that asked.
    std::optional<Answer> answer;
  };

  std::mutex mutex_;
  client::Condition landed_;
  Lru<RegisteredSchema> schemas_;
  /// When each is forgotten. They are apart, so that records of garbage push out no schema.
  Lru<client::Time> misses_;
  std::map<std::string, std::shared_ptr<Flight>> flights_;
  /// An answer that was under way during a change may be out of date.
  std::uint64_t clearings_ = 0;
};

}  // namespace weir::schema_registry
