#include "producer/src/batching/compression_thread.hpp"

#include <utility>

#include <pthread.h>

namespace weir::producer {

CompressionThread::CompressionThread(Compression compression, std::optional<int> level,
                                     std::function<void(BatchPtr)> on_encoded)
    : compression_(compression), level_(level), on_encoded_(std::move(on_encoded)), thread_([this] { run(); }) {}

void CompressionThread::stop() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void CompressionThread::add(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  changed_.notify_one();
}

void CompressionThread::run() {
  pthread_setname_np(pthread_self(), "weir-compress");
  protocol::Compressor compressor(level_);
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    const bool is_stopping = is_stopping_;
    lock.unlock();

    if (auto* batch = std::get_if<BatchPtr>(&job)) {
      (*batch)->encode(is_stopping ? Compression::none : compression_, compressor);
      on_encoded_(std::move(*batch));
    } else if (!is_stopping) {
      const Split& split = std::get<Split>(job);
      split.on_halved(halve(*split.bytes, compressor));
    }
  }
}

}  // namespace weir::producer
