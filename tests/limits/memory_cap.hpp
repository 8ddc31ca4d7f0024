#pragma once

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <sys/resource.h>
#include <unistd.h>

namespace weir::test {

/// While it lives, the process can map only 1 GiB more than it has already, which under a sanitizer is terabytes.
class MemoryCap {
 public:
  static constexpr rlim_t allowance = 1 << 30;

  MemoryCap() {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    ::getrlimit(RLIMIT_AS, &before_);
    const rlimit capped{std::min(pages * ::sysconf(_SC_PAGESIZE) + allowance, before_.rlim_cur), before_.rlim_max};
    if (::setrlimit(RLIMIT_AS, &capped) != 0) throw std::system_error(errno, std::generic_category(), "setrlimit");
  }
  MemoryCap(const MemoryCap&) = delete;
  MemoryCap& operator=(const MemoryCap&) = delete;
  ~MemoryCap() { ::setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_{};
};

}  // namespace weir::test
