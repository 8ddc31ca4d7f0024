#pragma once

#include <weir/error.hpp>

#include "client/src/time.hpp"
#include "client/src/user_code.hpp"

namespace weir::streams {

// Users' code throws, and unwinds through the whole topology. So within the runtime, whatever ends a stream thread is
// an Exception too, and Result is for what the caller can deal with.

using client::current_error;

/// Lets transient failures pass until there has been nothing else for `task.timeout.ms`.
class Patience {
 public:
  explicit Patience(client::Millis timeout) : timeout_(timeout) {}

  /// Whether to try again after this failure.
  bool tolerates(const Error& error, client::Time now);
  bool is_counting() const { return deadline_.has_value(); }
  void note_progress() { deadline_.reset(); }

 private:
  client::Millis timeout_;
  std::optional<client::Time> deadline_;
};

}  // namespace weir::streams
