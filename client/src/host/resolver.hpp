#pragma once

#include <functional>
#include <memory>
#include <string>

#include "client/src/host/host.hpp"

namespace weir::client {

/// Turns a host name into addresses. It may block for long, and may still run after its resolver is gone.
using NameLookup = std::function<Result<Addresses>(const std::string& host)>;

/// Runs name lookups on short-lived threads, one per name. A lookup cannot be interrupted, so nobody waits for them.
class Resolver {
 public:
  /// Runs on any thread, must be quick, and must not call the resolver.
  using Handler = std::function<void(const Result<Addresses>&)>;

  explicit Resolver(NameLookup lookup);
  Resolver(const Resolver&) = delete;
  Resolver& operator=(const Resolver&) = delete;
  /// Once it returns, no handler runs.
  ~Resolver();

  void resolve(const std::string& host, Handler handler);

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace weir::client
