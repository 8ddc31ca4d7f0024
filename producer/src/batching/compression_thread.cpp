#include "producer/src/batching/compression_thread.hpp"

#include <utility>

namespace weir::producer {

CompressionThread::CompressionThread(Compression compression, std::optional<int> level,
                                     std::function<void(BatchPtr)> on_encoded)
    : compression_(compression),
      level_(level),
      on_encoded_(std::move(on_encoded)),
      thread_({"weir-compress"}, [this](const std::stop_token& stopping) { run(stopping); }) {}

void CompressionThread::add(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  changed_.notify();
}

void CompressionThread::run(const std::stop_token& stopping) {
  protocol::Compressor compressor(level_);
  while (true) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, client::never, stopping, [&] { return !jobs_.empty(); })) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    const bool is_stopping = stopping.stop_requested();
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
