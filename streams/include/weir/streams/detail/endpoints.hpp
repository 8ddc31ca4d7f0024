#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>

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

template <class K, class V>
class TypedSource final : public SourceNode {
 public:
  explicit TypedSource(streams::Consumed<K, V> options) : options_(std::move(options)) {}

  std::unique_ptr<SourceSlot> make_slot() override { return std::make_unique<Slot>(*this); }

 private:
  class Slot final : public SourceSlot {
   public:
    explicit Slot(TypedSource& source) : source_(source) {}

    Result<Timestamp> load(const RecordView& record, Timestamp partition_time) override {
      const auto& options = source_.options_;
      if (auto read = options.key_serde.read(record.key, key_); !read) {
        return read.error().with_context("cannot read a record's key");
      }
      if (auto read = options.value_serde.read(record.value, value_); !read) {
        return read.error().with_context("cannot read a record's value");
      }
      if (options.timestamp_extractor) return options.timestamp_extractor(key_, value_, record, partition_time);
      return embedded_timestamp(record);
    }

    void forward(Timestamp timestamp, std::span<const HeaderView> headers) override {
      forward_to_children<K, V>(wiring_of(source_), {key_, value_, timestamp, headers});
    }

   private:
    TypedSource& source_;
    K key_{};
    V value_{};
  };

  streams::Consumed<K, V> options_;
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

template <class K, class V>
class TypedSink final : public Receiver<K, V> {
 public:
  TypedSink(streams::Produced<K, V> options, SinkOutput& output) : options_(std::move(options)), output_(output) {}

  void process(const streams::Record<K, V>& record) override {
    output_.send({output_.topic()}, options_.key_serde.write(record.key, key_buffer_),
                 options_.value_serde.write(record.value, value_buffer_), record.timestamp, record.headers);
  }

 private:
  streams::Produced<K, V> options_;
  SinkOutput& output_;
  std::string key_buffer_;
  std::string value_buffer_;
};

}  // namespace weir::detail
