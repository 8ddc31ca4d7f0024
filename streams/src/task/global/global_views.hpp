#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <weir/error.hpp>
#include <weir/streams/detail/store/store_spec.hpp>

namespace weir::streams {

class GlobalStores;

/// The global stores as one stream thread reads them. Each has a typed cache that the thread's tasks share, so a read
/// takes a lock only if its key is not cached or the store has changed.
class GlobalViews {
 public:
  using OnFailure = std::function<void(const Error&)>;

  /// `stores` is null or loaded. It and `budget` must outlive this. `on_failure` hears of a read that fails before
  /// the reader does, who may well swallow the exception.
  GlobalViews(const GlobalStores* stores, detail::CacheBudget& budget, const OnFailure& on_failure);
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
