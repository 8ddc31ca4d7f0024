#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "client/src/host/condition.hpp"
#include "streams/src/state/state_registry.hpp"
#include "streams/src/topology/plan.hpp"

namespace weir::streams {

/// Where the global thread hands its stores to the stream threads. Thread-safe.
class GlobalStores {
 public:
  struct Store {
    const detail::StoreSpec* spec = nullptr;
    /// Null until the stores are loaded.
    std::shared_ptr<const CommittedStore> bytes{};
    /// See `StoreBinding::version`.
    std::atomic<std::uint64_t> version = 0;
  };

  /// `plan` must outlive this.
  explicit GlobalStores(const Plan& plan);

  const std::map<std::string, Store>& stores() const { return stores_; }
  std::atomic<std::uint64_t>& version_of(const std::string& store) { return stores_.at(store).version; }

  /// Says that the stores of `state` are loaded.
  void publish(const StateLease& state, const StateRegistry& registry);
  /// Takes that back. They can be loaded again once all stream threads have let go of them.
  void withdraw();
  bool are_damaged() const;
  /// Always true if there are none.
  bool are_loaded() const;
  bool await_loaded(const std::stop_token& stop) const;

  /// Keeps the stores open for a stream thread's last commit, which may come after the global thread has ended.
  std::shared_ptr<const void> keep_open() const;

 private:
  std::map<std::string, Store> stores_;

  mutable std::mutex mutex_;
  mutable client::Condition published_;
  bool loaded_;
  std::weak_ptr<const void> lease_;
};

}  // namespace weir::streams
