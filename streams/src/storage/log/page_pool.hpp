#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

namespace weir::streams {

/// The pages of an instance's logs. The allocator would keep what one thread frees from the others, so that a store
/// which one thread restores and another runs would take its memory twice. Thread-safe.
class PagePool {
 public:
  static constexpr std::size_t page_size = 16 << 10;

  struct GiveBack {
    PagePool* pool = nullptr;
    void operator()(char* page) const { pool->give_back(page); }
  };
  /// It must not outlive the pool.
  using Page = std::unique_ptr<char[], GiveBack>;

  Page take();

 private:
  struct alignas(page_size) Slab {
    char pages[64][page_size];
  };

  void give_back(char* page);

  std::mutex mutex_;
  std::vector<std::unique_ptr<Slab>> slabs_;
  std::vector<char*> spare_;
  /// Those that take no memory until they are written.
  std::vector<char*> untouched_;
};

}  // namespace weir::streams
