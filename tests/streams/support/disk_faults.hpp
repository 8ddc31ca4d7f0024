#pragma once

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>

#include <sys/resource.h>

#include "streams/src/base/failure.hpp"

namespace weir::test {

class ResourceLimit {
 public:
  ResourceLimit(int resource, rlim_t limit) : resource_(resource) {
    getrlimit(resource_, &before_);
    const rlimit lowered{std::min(limit, before_.rlim_cur), before_.rlim_max};
    setrlimit(resource_, &lowered);
  }
  ResourceLimit(const ResourceLimit&) = delete;
  ResourceLimit& operator=(const ResourceLimit&) = delete;
  ~ResourceLimit() { setrlimit(resource_, &before_); }

 private:
  int resource_;
  rlimit before_{};
};

inline void overwrite(const std::filesystem::path& path, std::streamoff position) {
  std::fstream(path, std::ios::in | std::ios::out).seekp(position) << "not what was written here";
}

inline std::optional<Error> failure_of(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (...) {
    return streams::current_error();
  }
}

}  // namespace weir::test
