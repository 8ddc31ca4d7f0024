#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <functional>
#include <stdexcept>
#include <string>

#include <sys/wait.h>
#include <unistd.h>

#include <weir/result.hpp>

namespace weir::test {

/// Runs `work` in a child of `fork()`, and returns whether it ended without an exception, a crash or a hang.
inline bool succeeds_in_child(const std::function<void()>& work) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(100);
    try {
      work();
    } catch (const std::exception& failure) {
      std::fprintf(stderr, "in the child: %s\n", failure.what());
      std::_Exit(1);
    }
    std::_Exit(0);
  }
  int status = -1;
  return child > 0 && ::waitpid(child, &status, 0) == child && status == 0;
}

/// Throws unless a call has failed because its client belongs to the parent.
template <class T>
void require_inherited(const Result<T>& result) {
  if (result) throw std::runtime_error("a call on an inherited client succeeded");
  const Error& error = result.error();
  if (error.code() != ErrorCode::closed || error.cause().find("fork()") == std::string::npos) throw Exception(error);
}

}  // namespace weir::test
