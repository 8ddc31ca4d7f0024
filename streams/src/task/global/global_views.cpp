#include "streams/src/task/global/global_views.hpp"

#include <utility>

#include <fmt/core.h>

#include "streams/src/task/global/global_stores.hpp"

namespace weir::streams {

class GlobalViews::View final : public detail::ByteStore {
 public:
  View(const GlobalStores::Store& store, detail::CacheBudget& budget, OnFailure on_failure)
      : bytes_(*store.bytes),
        on_failure_(std::move(on_failure)),
        typed_(store.spec->make({.bytes = *this,
                                 .budget = budget,
                                 .current_timestamp = timestamp_,
                                 .version = &store.version,
                                 .serde_topic = store.spec->serde_topic})) {}

  detail::TypedStore& typed() const { return *typed_; }

  std::optional<detail::StoredEntry> get(std::string_view key) const override {
    return copy_out([&](const detail::ByteReader& bytes) { return bytes.get(key); });
  }
  std::optional<detail::StoredEntry> first_in(const detail::KeyRange& range) const override {
    return copy_out([&](const detail::ByteReader& bytes) { return bytes.first_in(range); });
  }
  std::optional<detail::StoredEntry> last_in(const detail::KeyRange& range) const override {
    return copy_out([&](const detail::ByteReader& bytes) { return bytes.last_in(range); });
  }

  void put(std::string_view /*key*/, NullableBytes /*value*/, Timestamp /*timestamp*/) override {
    throw Exception({ErrorCode::illegal_state,
                     fmt::format("the global store '{}' is read-only: write to its topic instead", bytes_.name())});
  }

 private:
  template <class Find>
  std::optional<detail::StoredEntry> copy_out(const Find& find) const {
    // Two pointers fit inside a std::function, so this allocates nothing.
    const auto copy = [this, &find](const detail::ByteReader& bytes) {
      found_ = find(bytes);
      if (found_) found_ = {key_.assign(found_->key), value_.assign(found_->value), found_->timestamp};
    };
    if (const auto read = bytes_.read(copy); !read) [[unlikely]] {
      on_failure_(read.error());
      throw Exception(read.error());
    }
    return found_;
  }

  const CommittedStore& bytes_;
  OnFailure on_failure_;
  Timestamp timestamp_ = no_timestamp;
  mutable std::optional<detail::StoredEntry> found_;
  mutable std::string key_;
  mutable std::string value_;
  std::unique_ptr<detail::TypedStore> typed_;
};

GlobalViews::GlobalViews(const GlobalStores* stores, detail::CacheBudget& budget, const OnFailure& on_failure) {
  if (stores == nullptr) return;
  keeps_open_ = stores->keep_open();
  for (const auto& [name, store] : stores->stores()) views_[name] = std::make_unique<View>(store, budget, on_failure);
}

GlobalViews::~GlobalViews() = default;

detail::TypedStore* GlobalViews::find(std::string_view name) const {
  const auto found = views_.find(name);
  return found == views_.end() ? nullptr : &found->second->typed();
}

}  // namespace weir::streams
