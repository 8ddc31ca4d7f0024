#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weir/streams/detail/store/placed_serde.hpp>
#include <weir/streams/processor.hpp>
#include <weir/streams/topic_options.hpp>

namespace weir::detail {

/// Holds one deserialized record of a source, and is reused for the next.
class SourceSlot {
 public:
  virtual ~SourceSlot() = default;

  /// Returns the record's time. The record must stay valid until `forward` has returned.
  virtual Result<Timestamp> load(const RecordView& record, Timestamp partition_time) = 0;
  virtual void forward(Timestamp timestamp, std::span<const HeaderView> headers) = 0;
};

class SourceNode : public Node {
 public:
  virtual std::unique_ptr<SourceSlot> make_slot() = 0;
};

Result<Timestamp> embedded_timestamp(const RecordView& record);

/// The context of a source's or sink's serdes, which is reused for each record.
class RecordContext {
 public:
  RecordContext();
  RecordContext(const RecordContext&) = delete;
  RecordContext& operator=(const RecordContext&) = delete;
  ~RecordContext();

  /// For reading.
  const SerdeContext& of(const RecordView& record, RecordPart part);

  // For writing.
  void start(std::string_view topic, std::span<const HeaderView> headers);
  const SerdeContext& of(RecordPart part);
  std::span<const HeaderView> headers() { return headers_.all(); }

 private:
  SerdeHeaders headers_;
  SerdeContext context_;
};

template <class K, class V>
class TypedSource final : public SourceNode {
 public:
  explicit TypedSource(streams::Consumed<K, V> options) : options_(std::move(options)) {
    make_patient(options_.key_serde.erased());
    make_patient(options_.value_serde.erased());
  }

  std::unique_ptr<SourceSlot> make_slot() override { return std::make_unique<Slot>(*this); }

 private:
  class Slot final : public SourceSlot {
   public:
    explicit Slot(TypedSource& source) : source_(source) {}

    Result<Timestamp> load(const RecordView& record, Timestamp partition_time) override {
      const auto& options = source_.options_;
      if (auto read = read_part(options.key_serde, record, RecordPart::key, key_); !read) {
        return read.error().with_context("cannot read a record's key");
      }
      if (auto read = read_part(options.value_serde, record, RecordPart::value, value_); !read) {
        return read.error().with_context("cannot read a record's value");
      }
      if (options.timestamp_extractor) return options.timestamp_extractor(key_, value_, record, partition_time);
      return embedded_timestamp(record);
    }

    void forward(Timestamp timestamp, std::span<const HeaderView> headers) override {
      forward_to_children<K, V>(wiring_of(source_), {key_, value_, timestamp, headers});
    }

   private:
    template <class T>
    Result<void> read_part(const streams::AnySerde<T>& serde, const RecordView& record, RecordPart part, T& target) {
      const NullableBytes bytes = part == RecordPart::key ? record.key : record.value;
      if (!serde.takes_context()) return serde.read(bytes, target);
      return serde.read(bytes, target, source_.context_.of(record, part));
    }

    TypedSource& source_;
    K key_{};
    V value_{};
  };

  streams::Consumed<K, V> options_;
  RecordContext context_;
};

struct Route {
  std::string_view topic{};
  /// Empty leaves the choice to the producer.
  std::optional<std::int32_t> partition{};
};

/// Where a sink's bytes go.
class SinkOutput {
 public:
  virtual ~SinkOutput() = default;
  /// Not for a sink that computes its topics.
  virtual std::string_view topic() const = 0;
  virtual std::int32_t partition_count(std::string_view topic) = 0;
  virtual void send(const Route& route, NullableBytes key, NullableBytes value, Timestamp timestamp,
                    std::span<const HeaderView> headers) = 0;
};

struct SinkRecord {
  NullableBytes key{};
  NullableBytes value{};
  Timestamp timestamp = no_timestamp;
  std::span<const HeaderView> headers{};
};

/// Sends a record to the chosen partitions. Without a choice, the last `window_bytes` of its key are not hashed.
void send_to(Node& sink, SinkOutput& output, std::string_view topic, const streams::PartitionChoice& choice,
             std::size_t window_bytes, const SinkRecord& record);

/// Overwrites `topic`.
template <class K, class V>
using TopicChooser = std::function<void(const streams::Record<K, V>& record, std::string& topic)>;

template <class K, class V, class F>
TopicChooser<K, V> topic_chooser(F function) {
  return [function](const streams::Record<K, V>& record, std::string& topic) mutable {
    if constexpr (std::is_invocable_v<F&, const K&, const V&>) {
      topic = function(record.key, record.value);
    } else {
      static_assert(std::is_invocable_v<F&, const streams::Record<K, V>&>,
                    "the topic must be a string, or a function that takes (key, value) or the Record");
      topic = function(record);
    }
  };
}

template <class K, class V>
struct SinkRouting {
  /// Empty for a sink with one topic.
  TopicChooser<K, V> choose_topic{};
  std::size_t window_bytes = 0;
};

template <class K, class V>
class TypedSink final : public Receiver<K, V> {
 public:
  TypedSink(streams::Produced<K, V> options, SinkRouting<K, V> routing, SinkOutput& output)
      : options_(std::move(options)),
        routing_(std::move(routing)),
        output_(output),
        has_context_(options_.key_serde.takes_context() || options_.value_serde.takes_context()) {
    make_patient(options_.key_serde.erased());
    make_patient(options_.value_serde.erased());
  }

  void init() override {
    if (!routing_.choose_topic) topic_ = output_.topic();
  }

  void process(const streams::Record<K, V>& record) override {
    if (routing_.choose_topic) routing_.choose_topic(record, topic_);
    const SinkRecord bytes = has_context_ ? write_in_context(record) : write(record);
    if (options_.partitioner) {
      const auto choice = options_.partitioner(topic_, record.key, record.value, output_.partition_count(topic_));
      send_to(*this, output_, topic_, choice, 0, bytes);
    } else if (routing_.window_bytes > 0) {
      send_to(*this, output_, topic_, {}, routing_.window_bytes, bytes);
    } else {
      output_.send({topic_}, bytes.key, bytes.value, bytes.timestamp, bytes.headers);
    }
  }

 private:
  SinkRecord write(const streams::Record<K, V>& record) {
    return {options_.key_serde.write(record.key, key_buffer_), options_.value_serde.write(record.value, value_buffer_),
            record.timestamp, record.headers};
  }

  SinkRecord write_in_context(const streams::Record<K, V>& record) {
    context_.start(topic_, record.headers);
    // A list in braces is evaluated in order.
    return {options_.key_serde.write(record.key, key_buffer_, context_.of(RecordPart::key)),
            options_.value_serde.write(record.value, value_buffer_, context_.of(RecordPart::value)), record.timestamp,
            context_.headers()};
  }

  streams::Produced<K, V> options_;
  SinkRouting<K, V> routing_;
  SinkOutput& output_;
  bool has_context_;
  RecordContext context_;
  std::string topic_;
  std::string key_buffer_;
  std::string value_buffer_;
};

}  // namespace weir::detail
