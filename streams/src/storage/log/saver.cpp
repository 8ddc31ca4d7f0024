#include "streams/src/storage/log/saver.hpp"

#include <algorithm>

namespace weir::streams {

Saver::Saver() : thread_({"weir-saver"}, [this](const std::stop_token& stop) { serve(stop); }) {}

void Saver::submit(Work& work) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(waiting_, &work) == waiting_.end()) waiting_.push_back(&work);
  submitted_.notify();
}

void Saver::withdraw(Work& work) {
  std::unique_lock lock(mutex_);
  std::erase(waiting_, &work);
  finished_.wait(lock, [&] { return running_ != &work; });
}

void Saver::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (submitted_.wait(lock, client::never, stop, [this] { return !waiting_.empty(); })) {
    Work* const work = running_ = waiting_.front();
    waiting_.pop_front();
    lock.unlock();
    work->run();
    lock.lock();
    running_ = nullptr;
    finished_.notify();
  }
}

}  // namespace weir::streams
