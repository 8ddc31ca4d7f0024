#pragma once

#include <string>

#include <weir/error.hpp>

namespace weir::streams {

/// The error for a changelog that is lost under a running instance. `how` continues "the changelog".
inline Error changelog_lost(const TopicPartition& changelog, const std::string& how) {
  return Error(ErrorCode::log_truncated, "the changelog " + to_string(changelog) + " " + how +
                                             " while the application ran. The stores on disk are kept: start again "
                                             "with refill.changelogs=true, which writes them into the changelog")
      .with_partition(changelog)
      .with_recovery(Recovery::fatal);
}

}  // namespace weir::streams
