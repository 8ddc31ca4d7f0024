#include "streams/src/storage/log/log_space.hpp"

#include <utility>

#include "streams/src/storage/files.hpp"

namespace weir::streams {

LogSpace::LogSpace(std::filesystem::path folder, std::shared_ptr<Services> services)
    : path_(std::move(folder)),
      services_(std::move(services)),
      folder_(files::disk().open(path_, client::Disk::Access::identify).value),
      most_open_(files::descriptor_share()) {}

bool LogSpace::is_in_place() const { return !is_abandoned_ && (!folder_ || files::is_at(*folder_, path_)); }

void LogSpace::keep_open(std::shared_ptr<client::File> file) {
  const std::lock_guard lock(mutex_);
  open_.push_back(std::move(file));
  if (open_.size() > most_open_) open_.pop_front();
}

void LogSpace::let_close(const std::shared_ptr<client::File>& file) {
  const std::lock_guard lock(mutex_);
  std::erase(open_, file);
}

}  // namespace weir::streams
