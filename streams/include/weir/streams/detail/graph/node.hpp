#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weir::streams {
class ProcessorContext;
template <class K, class V>
struct Record;
}  // namespace weir::streams

namespace weir::detail {

class Supervisor;
struct TableUpdates;

/// One task's instance of a source, processor or sink.
class Node {
 public:
  struct Wiring {
    std::string_view name{};
    streams::ProcessorContext* context = nullptr;
    /// Each is a Receiver of this node's output types.
    std::vector<Node*> children{};
    /// Whether all nodes of the task are between `init()` and `close()`.
    bool open = false;
    /// Since the thread last collected its metrics.
    std::uint64_t dropped_records = 0;
    std::uint64_t late_records = 0;
    /// Null lets exceptions pass.
    Supervisor* supervisor = nullptr;
    TableUpdates* updates = nullptr;
  };

  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node() = default;

  virtual void init() {}
  virtual void close() {}

  friend Wiring& wiring_of(Node& node) { return node.wiring_; }

 private:
  Wiring wiring_;
};

template <class K, class V>
class Receiver : public Node {
 public:
  virtual void process(const streams::Record<K, V>& record) = 0;
};

/// Why an operator leaves a record out.
enum class Drop : std::uint8_t { null_key, null_value, late, on_purpose };

/// Counts the record, and logs it unless that is `on_purpose`.
void count_dropped(Node& node, Drop reason);
/// For a record that came after some of its windows had closed, but that others took.
void count_partly_late(Node& node);

/// The child of a windowed aggregation or a join from which its late records go on.
class LateRecordsNode {
 protected:
  ~LateRecordsNode() = default;
};

/// For a record that came too late for `node`. Returns the child that is to forward it, or else drops it and is null.
Node* count_late(Node& node);

[[noreturn]] void throw_not_open(const Node::Wiring& from);
/// Throws if there is no such child.
Node& child_named(const Node::Wiring& parent, std::string_view name);

/// For the exception that is being handled. Returns if an error handler lets processing go on.
void handle_exception_from(Node& node);

template <class K, class V>
void forward_to(Node& child, const streams::Record<K, V>& record) {
  try {
    static_cast<Receiver<K, V>&>(child).process(record);
  } catch (...) {
    handle_exception_from(child);
  }
}

template <class K, class V>
void forward_to_children(const Node::Wiring& from, const streams::Record<K, V>& record) {
  if (!from.open) [[unlikely]] {
    throw_not_open(from);
  }
  for (Node* child : from.children) forward_to(*child, record);
}

}  // namespace weir::detail
