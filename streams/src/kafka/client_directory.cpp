#include "streams/src/kafka/client_directory.hpp"

#include <set>
#include <string>
#include <utility>

namespace weir::streams {

ClientDirectory::Entry::Entry(ClientDirectory& directory, std::function<Metrics()> source) : directory_(directory) {
  const std::scoped_lock lock(directory_.mutex_);
  place_ = directory_.sources_.insert(directory_.sources_.begin(), std::move(source));
}

ClientDirectory::Entry::~Entry() {
  const std::scoped_lock lock(directory_.mutex_);
  directory_.sources_.erase(place_);
}

void ClientDirectory::append_to(Metrics& metrics) const {
  // A client may outlive the opening of its successor, which has the same id.
  std::set<std::string> ids;
  const std::scoped_lock lock(mutex_);
  for (const auto& source : sources_) {
    Metrics own = source();
    if (ids.insert(own.samples.at(0).labels.at("client_id")).second) metrics.append(std::move(own));
  }
}

}  // namespace weir::streams
