#include "streams/src/storage/log/page_pool.hpp"

#include <iterator>

#include <sys/mman.h>
#include <unistd.h>

namespace weir::streams {
namespace {

constexpr std::size_t most_spare_pages = 512;

}  // namespace

PagePool::Page PagePool::take() {
  const std::lock_guard lock(mutex_);
  if (spare_.empty() && untouched_.empty()) {
    Slab& slab = *slabs_.emplace_back(std::make_unique_for_overwrite<Slab>());
    // So that giving a page back cannot fail.
    spare_.reserve(most_spare_pages);
    if (untouched_.capacity() < slabs_.size() * std::size(slab.pages)) {
      untouched_.reserve(2 * slabs_.size() * std::size(slab.pages));
    }
    for (char* page : slab.pages) untouched_.push_back(page);
  }
  std::vector<char*>& pages = spare_.empty() ? untouched_ : spare_;
  Page page(pages.back(), {this});
  pages.pop_back();
  return page;
}

void PagePool::give_back(char* page) {
  const std::lock_guard lock(mutex_);
  if (spare_.size() < most_spare_pages) return spare_.push_back(page);
  // A kernel with larger pages would take the neighbours too.
  if (static_cast<std::size_t>(getpagesize()) <= page_size) madvise(page, page_size, MADV_DONTNEED);
  untouched_.push_back(page);
}

}  // namespace weir::streams
