#include "client/src/host/resolver.hpp"

#include <map>
#include <mutex>
#include <system_error>
#include <utility>

#include "client/src/host/thread.hpp"

namespace weir::client {

struct Resolver::Shared {
  NameLookup lookup;
  std::mutex mutex;
  std::multimap<std::string, Handler> waiting;

  void finish(const std::string& host, const Result<Addresses>& result) {
    const std::scoped_lock lock(mutex);
    while (const auto entry = waiting.extract(host)) entry.mapped()(result);
  }
};

Resolver::Resolver(NameLookup lookup) : shared_(std::make_shared<Shared>()) { shared_->lookup = std::move(lookup); }

Resolver::~Resolver() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->waiting.clear();
}

void Resolver::resolve(const std::string& host, Handler handler) {
  {
    const std::scoped_lock lock(shared_->mutex);
    const bool under_way = shared_->waiting.contains(host);
    shared_->waiting.emplace(host, std::move(handler));
    if (under_way) return;
  }
  try {
    Thread({"weir-lookup"}, [shared = shared_, host](auto) { shared->finish(host, shared->lookup(host)); }).detach();
  } catch (const std::system_error& refusal) {
    shared_->finish(host, Error(ErrorCode::network_error, refusal.what()));
  }
}

}  // namespace weir::client
