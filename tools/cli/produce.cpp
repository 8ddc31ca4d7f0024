#include "tools/cli/produce.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include <weir/producer.hpp>

#include "tools/cli/escapes.hpp"
#include "tools/cli/progress_line.hpp"
#include "tools/cli/standard_streams.hpp"

namespace weir::cli {
namespace {

ProducerConfig config_for(const ProduceOptions& options) {
  Properties properties = options.client.properties;
  if (options.codec) properties.set("compression.type", *options.codec, "-z");
  // A file that is shared with an application may have one, and using it would fence that application's producer.
  if (const auto* id = properties.find("transactional.id"); id != nullptr && !id->value.empty()) {
    fmt::print(stderr, "weir: {}: ignoring transactional.id, as produce uses no transactions\n", id->origin);
    properties.set("transactional.id", "");
  }
  return load_config<ProducerConfig>(properties);
}

std::string parse_delimiter(std::string_view option, std::string_view text) {
  if (text.empty()) throw std::invalid_argument(fmt::format("{}: the delimiter is empty", option));
  return unescape(text);
}

std::vector<HeaderView> parse_headers(const std::vector<std::string>& texts) {
  std::vector<HeaderView> headers;
  for (const std::string_view text : texts) {
    const std::size_t equals = text.find('=');
    headers.push_back({.key = text.substr(0, equals)});
    if (equals != std::string_view::npos) headers.back().value = text.substr(equals + 1);
  }
  return headers;
}

/// Fails before anything is sent.
std::vector<std::string> checked_inputs(const ProduceOptions& options) {
  if (options.files.empty()) return {"-"};
  if (!options.split_files && (options.key_delimiter || options.delimiter != "\n" || options.tombstones)) {
    throw std::invalid_argument("each file is one record unless -l is given, so -K, -D and --tombstones need -l");
  }
  for (const std::string& path : options.files) Input::check(path);
  return options.files;
}

class ProduceCommand {
 public:
  ProduceCommand(const ProduceOptions& options, const std::stop_token& stop)
      : options_(options),
        stop_(stop),
        delimiter_(parse_delimiter("-D", options.delimiter)),
        key_delimiter_(options.key_delimiter ? parse_delimiter("-K", *options.key_delimiter) : ""),
        headers_(parse_headers(options.headers)),
        paths_(checked_inputs(options)),
        config_(config_for(options)),
        producer_(Producer::open(config_).value()) {}

  void run() {
    const auto partition_count = producer_.prepare_topic(options_.topic, {options_.client.timeout, stop_});
    if (!partition_count && stop_.stop_requested()) return;
    check_partition(options_.topic, options_.partition, partition_count.value());

    // The line would run through what the user types.
    const bool is_typed = std::ranges::count(paths_, "-") > 0 && ::isatty(STDIN_FILENO) != 0;
    if (::isatty(STDERR_FILENO) != 0 && !is_typed) progress_.emplace(counts_);
    try {
      for (const std::string& path : paths_) send_input(path);
    } catch (const std::system_error&) {
      finish();
      throw;
    }
    finish();
  }

 private:
  bool may_go_on() const { return !first_failure_ && !stop_.stop_requested(); }

  void finish() {
    // Whatever these two report, each record's own outcome reaches its callback.
    while (under_way_ > 0) {
      const Result<void> flushed = producer_.flush({tick, stop_});
      if (flushed || flushed.error().code() != ErrorCode::timed_out) break;
      if (progress_) progress_->update();
    }
    const Result<void> closed = producer_.close(grace_period);
    progress_.reset();
    if (first_failure_) {
      throw Exception(first_failure_->with_context(fmt::format("{} of the {} records read could not be delivered",
                                                               counts_.read - counts_.delivered, counts_.read)));
    }
    closed.value();
  }

  /// Goes on until the input ends, a record fails or a stop is requested.
  void send_input(const std::string& path) {
    if (!may_go_on()) return;
    const Input input(path);
    const bool is_split = options_.files.empty() || options_.split_files;
    // What has been read of a record whose end is still to come.
    std::string pending;
    while (may_go_on()) {
      const std::size_t searched = pending.size() - std::min(pending.size(), delimiter_.size() - 1);
      if (!input.read(pending))
        return is_split ? send_text(pending) : send(record_of(nullable(pending)), pending.size());
      if (is_split) pending.erase(0, send_whole_records(pending, searched));
      if (pending.size() > config_.max_request_size + delimiter_.size() + key_delimiter_.size() && !first_failure_) {
        ++counts_.read;
        note_failure(
            {ErrorCode::message_too_large, fmt::format("a record in {} is larger than max.request.size, {} bytes",
                                                       input.name(), config_.max_request_size)});
      }
      producer_.poll(std::chrono::seconds(0)).value();
      if (progress_) progress_->update();
    }
  }

  /// Returns how many bytes it has used. No delimiter starts before `searched`.
  std::size_t send_whole_records(std::string_view input, std::size_t searched) {
    std::size_t start = 0;
    for (std::size_t end = input.find(delimiter_, searched); end != std::string_view::npos && !first_failure_;
         end = input.find(delimiter_, start)) {
      send_text(input.substr(start, end - start));
      start = end + delimiter_.size();
    }
    return start;
  }

  void send_text(std::string_view text) {
    if (text.empty()) return;
    if (counts_.read == 0) warn_of_editor_marks(text);
    send(parse_record(text), text.size());
  }

  /// Bytes pass as they are, but these are invisible, and a key that has them is another key.
  static void warn_of_editor_marks(std::string_view first_record) {
    if (first_record.starts_with("\xef\xbb\xbf") || first_record.starts_with("\xff\xfe")) {
      std::fputs("weir: the input starts with a byte order mark, which stays in the first record\n", stderr);
    }
    if (first_record.ends_with('\r')) {
      std::fputs("weir: the first record ends in a carriage return; for Windows line ends give -D '\\r\\n'\n", stderr);
    }
  }

  void send(const ProducerRecord& record, std::size_t size) {
    ++counts_.read;
    counts_.bytes_read += static_cast<std::int64_t>(size);
    const auto on_delivery = [this](const Delivery& delivery) {
      --under_way_;
      if (delivery.error != nullptr) return note_failure(*delivery.error);
      ++counts_.delivered;
    };
    Result<void> sent = producer_.send(record, on_delivery, stop_);
    if (!sent && sent.error().code() == ErrorCode::cancelled) sent = producer_.send(record, on_delivery, grace_period);
    if (!sent) return note_failure(sent.error());
    ++under_way_;
  }

  ProducerRecord record_of(NullableBytes value) const {
    return {.topic = options_.topic,
            .partition = options_.partition,
            .key = options_.key ? NullableBytes(*options_.key) : std::nullopt,
            .value = value,
            .headers = headers_};
  }

  ProducerRecord parse_record(std::string_view text) const {
    ProducerRecord record = record_of(text);
    if (options_.tombstones) record.key = std::exchange(record.value, std::nullopt);
    const std::size_t split = key_delimiter_.empty() ? std::string_view::npos : text.find(key_delimiter_);
    if (split != std::string_view::npos) {
      record.key = nullable(text.substr(0, split));
      record.value = nullable(text.substr(split + key_delimiter_.size()));
    }
    return record;
  }

  NullableBytes nullable(std::string_view bytes) const {
    return bytes.empty() && options_.empty_as_null ? NullableBytes() : bytes;
  }

  void note_failure(const Error& error) {
    if (!first_failure_) first_failure_ = error;
  }

  const ProduceOptions& options_;
  std::stop_token stop_;
  std::string delimiter_;
  /// Empty if records have no keys.
  std::string key_delimiter_;
  std::vector<HeaderView> headers_;
  std::vector<std::string> paths_;
  ProgressLine::Counts counts_;
  std::int64_t under_way_ = 0;
  /// Empty unless somebody watches.
  std::optional<ProgressLine> progress_;
  std::optional<Error> first_failure_;
  ProducerConfig config_;
  Producer producer_;
};

}  // namespace

void produce(const ProduceOptions& options, const std::stop_token& stop) { ProduceCommand(options, stop).run(); }

}  // namespace weir::cli
