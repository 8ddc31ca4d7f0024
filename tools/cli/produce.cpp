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
#include <weir/text.hpp>

#include "tools/cli/escapes.hpp"
#include "tools/cli/progress_line.hpp"
#include "tools/cli/record_splitter.hpp"
#include "tools/cli/registry/json_text.hpp"
#include "tools/cli/standard_streams.hpp"

namespace weir::cli {
namespace {

ProducerConfig config_for(const ProduceOptions& options) {
  Properties properties = options.client.properties;
  if (options.codec) properties.set("compression.type", *options.codec, "-z");
  // A file that is shared with an application may have one, and using it would fence that application's producer.
  const auto* id = properties.find("transactional.id");
  if (id != nullptr && !id->value.empty() && id->origin != "-X") {
    throw std::invalid_argument(
        fmt::format("{}: using this transactional.id would fence any application that has it: give "
                    "-X transactional.id=ID to send in one transaction, or -X transactional.id= to send in none",
                    id->origin));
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
  if (!options.split_files && (options.key_delimiter || options.delimiter || options.tombstones)) {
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
        delimiter_(options.delimiter ? parse_delimiter("-D", *options.delimiter) : ""),
        key_delimiter_(options.key_delimiter ? parse_delimiter("-K", *options.key_delimiter) : ""),
        headers_(parse_headers(options.headers)),
        paths_(checked_inputs(options)),
        config_(config_for(options)),
        producer_(Producer::open(config_).value()) {}

  void run() {
    try {
      prepare_encoder();
    } catch (const Exception& failure) {
      if (failure.error().code() == ErrorCode::cancelled) return;
      throw;
    }
    const auto partition_count = producer_.prepare_topic(options_.topic, {options_.client.timeout, stop_});
    if (!partition_count && stop_.stop_requested()) return;
    check_partition(options_.topic, options_.partition, partition_count.value());
    if (is_transactional()) {
      producer_.init_transactions(stop_).value();
      producer_.begin_transaction().value();
    }

    // The line would run through what the user types.
    const bool is_typed = std::ranges::count(paths_, "-") > 0 && ::isatty(STDIN_FILENO) != 0;
    if (::isatty(STDERR_FILENO) != 0 && !is_typed) progress_.emplace(counts_);
    try {
      for (const std::string& path : paths_) send_input(path);
    } catch (const std::system_error&) {
      finish(false);
      throw;
    }
    finish(true);
  }

 private:
  void prepare_encoder() {
    const EncodingOptions& encoding = options_.encoding;
    if (!encoding.key.is_set() && !encoding.value.is_set()) return refuse_unused_registry(options_.client.properties);
    EncodingOptions needed = encoding;
    // So that `-s avro` asks for no subject that the input cannot use.
    if (options_.tombstones) needed.value = {};
    if (!options_.tombstones && !options_.key && key_delimiter_.empty()) {
      if (encoding.key.file || encoding.key.id || !encoding.value.is_set()) {
        throw std::invalid_argument("the keys have a schema, but there are none: give -K, -k or --tombstones");
      }
      needed.key = {};
    }
    encoder_.emplace(needed, options_.client, options_.topic, stop_);
  }

  bool may_go_on() const { return !first_failure_ && !stop_.stop_requested(); }

  bool is_transactional() const { return !config_.transactional_id.empty(); }

  /// Waits for the records that are under way, and commits them if the input `is_whole` and all went well.
  void finish(bool is_whole) {
    // Whatever this reports, each record's own outcome reaches its callback.
    while (under_way_ > 0) {
      const Result<void> flushed = producer_.flush({tick, stop_});
      if (flushed || flushed.error().code() != ErrorCode::timed_out) break;
      if (progress_) progress_->update();
    }
    const bool commits = is_transactional() && is_whole && may_go_on();
    const Result<void> committed = commits ? producer_.commit_transaction() : Result<void>();
    // It aborts an open transaction.
    const Result<void> closed = producer_.close(grace_period);
    progress_.reset();
    if (is_transactional() && !commits) {
      if (!is_whole && !first_failure_) return;
      throw Exception(first_failure_.value_or(Error(ErrorCode::cancelled, "stopped before the end of the input"))
                          .with_context("no record was committed"));
    }
    if (first_failure_) {
      throw Exception(first_failure_->with_context(fmt::format("{} of the {} records read could not be delivered",
                                                               counts_.read - counts_.delivered, counts_.read)));
    }
    committed.value();
    closed.value();
  }

  /// Goes on until the input ends, a record fails or a stop is requested.
  void send_input(const std::string& path) {
    if (!may_go_on()) return;
    const Input input(path);
    const bool is_split = options_.files.empty() || options_.split_files;
    RecordSplitter splitter(delimiter_);
    std::string bytes;
    while (may_go_on()) {
      const bool has_more = input.read(bytes);
      if (is_split) {
        splitter.append(bytes);
        bytes.clear();
        if (!has_more) splitter.end();
        send_whole_records(splitter, input);
      } else if (!has_more) {
        send(record_of(nullable(bytes, options_.encoding.value)), bytes.size(), input, 0);
      }
      if (!has_more) return;
      const std::size_t pending = bytes.size() + splitter.pending();
      if (pending > config_.max_request_size + delimiter_.size() + key_delimiter_.size() && !first_failure_) {
        ++counts_.read;
        note_failure(
            {ErrorCode::message_too_large, fmt::format("a record in {} is larger than max.request.size, {} bytes",
                                                       input.name(), config_.max_request_size)});
      }
      producer_.poll(std::chrono::seconds(0)).value();
      if (progress_) progress_->update();
    }
  }

  void send_whole_records(RecordSplitter& splitter, const Input& input) {
    while (!first_failure_) {
      const auto record = splitter.take();
      if (!record) {
        ++counts_.read;
        return note_failure(record.error().with_context(input.name()));
      }
      if (!*record) return;
      const std::string_view text = **record;
      if ((options_.tombstones ? options_.encoding.key : options_.encoding.value).is_set()) {
        // Blanks mean nothing in JSON, unless they are the delimiter between a null key and a null value.
        if (trimmed(text).empty() && text != key_delimiter_) continue;
      } else if (delimiter_.empty()) {
        warn_of_trailing_space(text, input, splitter.line());
      } else if (counts_.read == 0) {
        warn_of_editor_marks(text);
      }
      send(parse_record(text), text.size(), input, splitter.line());
    }
  }

  /// It is invisible, but may be meant.
  void warn_of_trailing_space(std::string_view text, const Input& input, std::int64_t line) {
    if (!text.ends_with(' ') || (!key_delimiter_.empty() && text.ends_with(key_delimiter_))) return;
    if (std::exchange(has_warned_of_space_, true)) return;
    fmt::print(stderr, "weir: {}: line {} ends in a space; such spaces stay in the records\n", printable(input.name()),
               line);
  }

  /// With a delimiter, bytes pass as they are. But these are invisible, and a key that has them is another key.
  static void warn_of_editor_marks(std::string_view first_record) {
    if (first_record.starts_with("\xef\xbb\xbf") || first_record.starts_with("\xff\xfe")) {
      std::fputs("weir: the input starts with a byte order mark, which -D leaves in the first record\n", stderr);
    }
    if (first_record.ends_with('\r')) {
      std::fputs("weir: the first record ends in a carriage return; without -D, any line end ends a record\n", stderr);
    }
  }

  /// `number` is that of the record's line or place in the input, or 0 if it is all of it.
  void send(ProducerRecord record, std::size_t size, const Input& input, std::int64_t number) {
    ++counts_.read;
    if (encoder_) {
      const Result<ProducerRecord> encoded = encoder_->encode(record);
      if (!encoded) {
        const std::string place = fmt::format(": {} {}", delimiter_.empty() ? "line" : "record", number);
        return note_failure(encoded.error().with_context(input.name() + (number > 0 ? place : "")));
      }
      record = *encoded;
    }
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
    ProducerRecord record = record_of(options_.tombstones ? NullableBytes() : nullable(text, options_.encoding.value));
    if (options_.tombstones) record.key = text;
    if (key_delimiter_.empty()) return record;
    const EncodingOptions& encoding = options_.encoding;
    const std::size_t split =
        encoding.key.is_set() ? find_outside_json(text, key_delimiter_) : text.find(key_delimiter_);
    if (split != std::string_view::npos) {
      record.key = nullable(text.substr(0, split), encoding.key);
      record.value = nullable(text.substr(split + key_delimiter_.size()), encoding.value);
    }
    return record;
  }

  /// NULL, which `consume -Z` prints, cannot be mistaken for JSON.
  NullableBytes nullable(std::string_view bytes, const SchemaChoice& schema) const {
    const std::string_view content = schema.is_set() ? trimmed(bytes) : bytes;
    const bool is_null = content.empty() || (schema.is_set() && content == "NULL");
    return is_null && options_.empty_as_null ? NullableBytes() : bytes;
  }

  void note_failure(const Error& error) {
    if (!first_failure_) first_failure_ = error;
  }

  const ProduceOptions& options_;
  std::stop_token stop_;
  /// Empty for lines of text.
  std::string delimiter_;
  /// Empty if records have no keys.
  std::string key_delimiter_;
  std::vector<HeaderView> headers_;
  std::vector<std::string> paths_;
  ProgressLine::Counts counts_;
  std::int64_t under_way_ = 0;
  bool has_warned_of_space_ = false;
  /// Empty unless somebody watches.
  std::optional<ProgressLine> progress_;
  std::optional<Error> first_failure_;
  /// Empty if neither keys nor values have a schema.
  std::optional<RecordEncoder> encoder_;
  ProducerConfig config_;
  Producer producer_;
};

}  // namespace

void produce(const ProduceOptions& options, const std::stop_token& stop) { ProduceCommand(options, stop).run(); }

}  // namespace weir::cli
