#pragma once

#include <memory>
#include <string>
#include <utility>

#include <weir/streams/dsl/stream.hpp>

namespace weir::streams {

/// The branches of `Stream::split`. A record goes to the first that it matches, in the order in which they were
/// added, and is left out if it matches none. A branch's node is named after the split, followed by its own `name` or
/// else its number.
template <class K, class V>
class Split {
 public:
  explicit Split(detail::Place<K, V> at) : at_(std::move(at)) {}

  /// The records for which `predicate(key, value)` is true.
  template <class F>
  Stream<K, V> branch(F predicate, const std::string& name = {}) const {
    return add(name.empty() ? std::to_string(branches_->count + 1) : name,
               detail::make_operator<detail::ConditionalBranch<K, V, F>>(std::move(predicate)));
  }

  /// All remaining records. It must be the last branch.
  Stream<K, V> default_branch(const std::string& name = {}) const {
    Stream<K, V> stream = add(name.empty() ? "0" : name, detail::make_operator<detail::Branch<K, V>>());
    branches_->has_default = true;
    return stream;
  }

 private:
  struct Branches {
    int count = 0;
    bool has_default = false;
  };

  Stream<K, V> add(const std::string& suffix, detail::Operator branch) const {
    if (branches_->has_default) at_.draft->fail("'" + at_.node + "' has a branch after its default branch");
    ++branches_->count;
    auto node = at_.draft->add({at_.draft->name({}, at_.node + suffix), {at_.node}}, std::move(branch));
    return Stream<K, V>({at_.draft, std::move(node), at_.rekeyed, at_.key_serde, at_.value_serde});
  }

  detail::Place<K, V> at_;
  std::shared_ptr<Branches> branches_ = std::make_shared<Branches>();
};

}  // namespace weir::streams
