#pragma once

#include <utility>

#include <weir/streams/detail/operators/functions.hpp>
#include <weir/streams/processor.hpp>

// The processors behind the stateless operators of a stream.

namespace weir::detail {

using streams::Processor;

template <class K, class V>
class PassThrough final : public Processor<K, V> {
 public:
  void process(const streams::Record<K, V>& record) override { this->forward(record); }
};

template <class K, class V, class F>
class Filter final : public Processor<K, V> {
 public:
  explicit Filter(F predicate) : predicate_(std::move(predicate)) {}

  void process(const streams::Record<K, V>& record) override {
    if (call_predicate(predicate_, record.key, record.value)) this->forward(record);
  }

 private:
  F predicate_;
};

template <class K, class V, class F>
class Peek final : public Processor<K, V> {
 public:
  explicit Peek(F action) : action_(std::move(action)) {}

  void process(const streams::Record<K, V>& record) override {
    call_on_record(action_, record.key, record.value);
    this->forward(record);
  }

 private:
  F action_;
};

template <class K, class V, class F>
class SelectKey final : public Processor<K, V, Mapped<F, K, V>, V> {
 public:
  explicit SelectKey(F selector) : selector_(std::move(selector)) {}

  void process(const streams::Record<K, V>& record) override {
    this->forward(record.with_key(call_on_record(selector_, record.key, record.value)));
  }

 private:
  F selector_;
};

template <class K, class V, class F>
class MapValues final : public Processor<K, V, K, MappedValue<F, K, V>> {
  static_assert(!std::is_void_v<MappedValue<F, K, V>>, "the function must return the new value");

 public:
  explicit MapValues(F mapper) : mapper_(std::move(mapper)) {}

  void process(const streams::Record<K, V>& record) override {
    this->forward(record.with_value(call_on_value(mapper_, record.key, record.value)));
  }

 private:
  F mapper_;
};

template <class K, class V, class F, class Value = typename ElementOf<MappedValue<F, K, V>>::Type>
class FlatMapValues final : public Processor<K, V, K, Value> {
 public:
  explicit FlatMapValues(F mapper) : mapper_(std::move(mapper)) {}

  void process(const streams::Record<K, V>& record) override {
    for (auto&& value : call_on_value(mapper_, record.key, record.value)) {
      this->forward(record.template with_value<Value>(value));
    }
  }

 private:
  F mapper_;
};

template <class K, class V, class F, class Pair = PairOf<Mapped<F, K, V>>>
class Map final : public Processor<K, V, typename Pair::Key, typename Pair::Value> {
 public:
  explicit Map(F mapper) : mapper_(std::move(mapper)) {}

  void process(const streams::Record<K, V>& record) override {
    const auto& [key, value] = call_on_record(mapper_, record.key, record.value);
    this->forward({key, value, record.timestamp, record.headers});
  }

 private:
  F mapper_;
};

template <class K, class V, class F, class Pair = PairOf<typename ElementOf<Mapped<F, K, V>>::Type>>
class FlatMap final : public Processor<K, V, typename Pair::Key, typename Pair::Value> {
 public:
  explicit FlatMap(F mapper) : mapper_(std::move(mapper)) {}

  void process(const streams::Record<K, V>& record) override {
    for (const auto& [key, value] : call_on_record(mapper_, record.key, record.value)) {
      this->forward({key, value, record.timestamp, record.headers});
    }
  }

 private:
  F mapper_;
};

/// Every child of a Splitter is one of these.
template <class K, class V>
class Branch : public Processor<K, V> {
 public:
  virtual bool matches(const K& /*key*/, const V& /*value*/) { return true; }
  void process(const streams::Record<K, V>& record) final { this->forward(record); }
};

template <class K, class V, class F>
class ConditionalBranch final : public Branch<K, V> {
 public:
  explicit ConditionalBranch(F predicate) : predicate_(std::move(predicate)) {}

  bool matches(const K& key, const V& value) override { return call_predicate(predicate_, key, value); }

 private:
  F predicate_;
};

template <class K, class V>
class Splitter final : public Processor<K, V> {
 public:
  void process(const streams::Record<K, V>& record) override {
    for (Node* child : wiring_of(*this).children) {
      if (static_cast<Branch<K, V>&>(*child).matches(record.key, record.value)) return forward_to(*child, record);
    }
  }
};

}  // namespace weir::detail
