#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <weir/streams/detail/store_spec.hpp>

namespace weir::streams {

class GlobalStores;

/// The global stores as one stream thread reads them. Each has a typed cache that the thread's tasks share, so a read
/// takes a lock only if its key is not cached or the store has changed.
class GlobalViews {
 public:
  /// `stores` is null or loaded. The arguments must outlive this.
  GlobalViews(const GlobalStores* stores, detail::CacheBudget& budget);
  GlobalViews(const GlobalViews&) = delete;
  GlobalViews& operator=(const GlobalViews&) = delete;
  ~GlobalViews();

  /// Null if there is no such global store.
  detail::TypedStore* find(std::string_view name) const;

 private:
  class View;

  std::shared_ptr<const void> keeps_open_;
  std::map<std::string, std::unique_ptr<View>, std::less<>> views_;
};

}  // namespace weir::streams
