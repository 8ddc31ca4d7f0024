#pragma once

#include <functional>
#include <list>
#include <mutex>

#include <weir/metrics.hpp>

namespace weir::streams {

/// Knows which consumers and producers of an instance are open, in order to read their metrics. Thread-safe.
class ClientDirectory {
  using Sources = std::list<std::function<Metrics()>>;

 public:
  /// Lists a client for as long as it lives. The client and the directory must outlive it.
  class Entry {
   public:
    Entry(ClientDirectory& directory, std::function<Metrics()> source);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

   private:
    ClientDirectory& directory_;
    Sources::iterator place_;
  };

  void append_to(Metrics& metrics) const;

 private:
  mutable std::mutex mutex_;
  /// The newest comes first.
  Sources sources_;
};

}  // namespace weir::streams
