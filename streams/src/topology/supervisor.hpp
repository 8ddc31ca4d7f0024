#pragma once

#include <string_view>

#include <weir/error.hpp>
#include <weir/record.hpp>

namespace weir::detail {

/// Decides about the failures of one node. A call returns if the record is to be left out, and otherwise throws.
class Supervisor {
 public:
  virtual ~Supervisor() = default;

  /// Called while the exception that the node has thrown is being handled.
  virtual void on_exception() = 0;
  /// For a source.
  virtual void on_unreadable(const RecordView& record, const Error& error) = 0;
  /// It never throws. A null `record` means the one that the task is processing, if any.
  virtual void on_left_out(std::string_view why, const RecordView* record) = 0;
};

}  // namespace weir::detail
