#include <fmt/core.h>

#include <weir/avro/json.hpp>

#include "avro/src/codec/wire.hpp"
#include "avro/src/schema/node.hpp"

namespace weir::avro {
namespace detail {
namespace {

/// Turns the binary encoding into JSON. The text counts against the limit of memory.
class JsonPrinter {
 public:
  JsonPrinter(std::string_view bytes, JsonUnions unions, const Limits& limits)
      : in_(bytes), unions_(unions), budget_(limits) {}

  std::string print_all(const Node& type) {
    print(type);
    in_.expect_end();
    return std::move(out_);
  }

 private:
  void print(const Node& type) {
    print_content(type);
    budget_.take(out_.size() - std::exchange(charged_, out_.size()), 1);
  }

  void print_content(const Node& type) {
    switch (type.type) {
      case Type::null:
        out_ += "null";
        return;
      case Type::boolean:
        out_ += in_.boolean() ? "true" : "false";
        return;
      case Type::int32:
      case Type::int64:
        out_ += std::to_string(type.type == Type::int32 ? in_.int32() : in_.int64());
        return;
      case Type::float32:
        return append_real(out_, in_.real<float>());
      case Type::float64:
        return append_real(out_, in_.real<double>());
      case Type::string:
        return print_text(in_.text());
      case Type::bytes:
        return print_bytes(in_.sized());
      case Type::fixed:
        return print_bytes(in_.take(type.size));
      case Type::enumeration:
        return append_quoted(out_, type.symbols[in_.index(type.symbols.size())]);
      case Type::union_of:
        return print_branch(*type.branches[in_.index(type.branches.size())]);
      case Type::record:
        return print_record(type);
      case Type::array:
      case Type::map:
        return print_container(type);
    }
  }

  /// Also escapes what JSON allows but a terminal might obey: DEL and the C1 controls.
  void print_text(std::string_view text) {
    const std::string quoted = quote(text);
    for (std::size_t index = 0; index < quoted.size(); ++index) {
      const bool is_c1 = quoted[index] == '\xc2' && static_cast<std::uint8_t>(quoted[index + 1]) < 0xa0;
      if (is_c1) ++index;
      if (is_c1 || quoted[index] == '\x7f') {
        out_ += fmt::format("\\u{:04X}", static_cast<std::uint8_t>(quoted[index]));
      } else {
        out_ += quoted[index];
      }
    }
  }

  void print_bytes(std::string_view bytes) {
    std::string text;
    for (const char byte : bytes) {
      const auto point = static_cast<std::uint8_t>(byte);
      if (point >= 0x80) text += static_cast<char>(0xc0 | point >> 6);
      text += static_cast<char>(point >= 0x80 ? point & 0xbf : point);
    }
    print_text(text);
  }

  void print_branch(const Node& branch) {
    if (branch.type == Type::null || unions_ == JsonUnions::plain) return print(branch);
    out_ += '{';
    append_quoted(out_, branch.full_name);
    out_ += ':';
    print(branch);
    out_ += '}';
  }

  void print_record(const Node& type) {
    budget_.descend();
    budget_.take(type.is_empty ? type.fields.size() : 0, sizeof(Value));
    out_ += '{';
    for (const FieldNode& field : type.fields) {
      if (&field != type.fields.data()) out_ += ',';
      append_quoted(out_, field.name);
      out_ += ':';
      try {
        print(*field.type);
      } catch (Failure& failure) {
        failure.in_field(field.name);
        throw;
      }
    }
    out_ += '}';
    budget_.ascend();
  }

  void print_container(const Node& type) {
    budget_.descend();
    const bool is_map = type.type == Type::map;
    const bool are_empty = !is_map && type.element->is_empty;
    out_ += is_map ? '{' : '[';
    Blocks blocks;
    std::size_t index = 0;
    while (const std::size_t count = blocks.next(in_, are_empty)) {
      budget_.take_elements(count, 0, are_empty);
      try {
        for (const std::size_t last = index + count; index < last; ++index) {
          if (index > 0) out_ += ',';
          if (is_map) {
            print_text(in_.text());
            out_ += ':';
          }
          print(*type.element);
        }
      } catch (Failure& failure) {
        is_map ? failure.in_entry() : failure.in_element(index);
        throw;
      }
    }
    out_ += is_map ? '}' : ']';
    budget_.ascend();
  }

  Input in_;
  JsonUnions unions_;
  Budget budget_;
  std::string out_;
  std::size_t charged_ = 0;
};

}  // namespace
}  // namespace detail

Result<std::string> binary_to_json(const Schema& schema, std::string_view bytes, JsonUnions unions, Limits limits) try {
  if (bytes.size() > limits.bytes) detail::fail_size(limits.bytes);
  return detail::JsonPrinter(bytes, unions, limits).print_all(detail::Access::node(schema));
} catch (const detail::Failure& failure) {
  return Error(ErrorCode::deserialization_failed, failure.explain("the Avro value", bytes.data()));
}

Result<std::string> to_json(const Value& value, JsonUnions unions) {
  const Schema schema = value.is_null() ? Schema() : value.schema();
  std::string bytes;
  if (const Result<void> written = Writer<Value>::create(schema)->write(value, bytes); !written) return written.error();
  return binary_to_json(schema, bytes, unions);
}

}  // namespace weir::avro
