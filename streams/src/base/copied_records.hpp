#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <weir/record.hpp>

namespace weir::streams {

/// Records with bytes of their own. A poll holds whole fetch responses, so what is kept for long is copied out of it.
class CopiedRecords {
 public:
  explicit CopiedRecords(std::span<const RecordView> records);
  CopiedRecords(const CopiedRecords&) = delete;
  CopiedRecords& operator=(const CopiedRecords&) = delete;

  std::span<const RecordView> views() const { return views_; }
  /// With the views, which outweigh a small record.
  std::int64_t size_in_bytes() const {
    return static_cast<std::int64_t>(sizeof(*this) + views().size_bytes() + bytes_.size());
  }

 private:
  std::vector<RecordView> views_;
  std::vector<char> bytes_;
};

}  // namespace weir::streams
