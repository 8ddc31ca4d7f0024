#include "client/src/host/resolver.hpp"

#include <array>
#include <cerrno>
#include <map>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include <netdb.h>

namespace weir::client {

Result<Addresses> system_name_lookup(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int code = getaddrinfo(host.c_str(), nullptr, &hints, &first); code != 0) {
    return Error(ErrorCode::network_error,
                 code == EAI_SYSTEM ? std::generic_category().message(errno) : gai_strerror(code));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);

  Addresses addresses;
  for (const addrinfo* entry = first; entry; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (getnameinfo(entry->ai_addr, entry->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
      addresses.emplace_back(text.data());
    }
  }
  return addresses;
}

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
    std::thread([shared = shared_, host] { shared->finish(host, shared->lookup(host)); }).detach();
  } catch (const std::system_error& refusal) {
    shared_->finish(host, Error(ErrorCode::network_error, refusal.what()));
  }
}

}  // namespace weir::client
