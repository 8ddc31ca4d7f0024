#include <algorithm>

#include <fmt/core.h>

#include <weir/avro/value.hpp>

#include "avro/src/generic/value_writer.hpp"

namespace weir::avro {
namespace {

using detail::Access;
using detail::Node;

[[noreturn]] void refuse_use(const std::string& problem) {
  throw Exception(Error(ErrorCode::invalid_argument, problem));
}

[[noreturn]] void refuse_kind(const Value& value, std::string_view wanted) {
  const std::string kind = value.is_null() ? "null" : detail::describe(Access::node(value.schema()));
  refuse_use(fmt::format("the Avro value is {}, not {}", kind, wanted));
}

Value initial_field(const Schema& record, const detail::FieldNode& field) {
  Value value;
  const bool is_null = field.default_json && field.default_json->kind == detail::Json::Kind::null;
  if (!field.default_bytes || is_null) {
    Access::set_schema(value, record, *field.type);
  } else {
    Reader<Value>::create(Access::part(record, *field.type))->read(*field.default_bytes, value).value();
  }
  return value;
}

}  // namespace

Value::Value(Type primitive, Data data)
    : schema_(Access::part(Schema(), detail::primitive(primitive))), data_(std::move(data)) {}

Value::Value(const Schema& schema) : schema_(schema) {
  const Node& node = Access::node(schema);
  if (node.type == Type::boolean) data_ = false;
  if (node.is_integer()) data_ = std::int64_t{0};
  if (node.is_real()) data_ = 0.0;
  if (node.type == Type::string || node.type == Type::bytes || node.type == Type::fixed) {
    data_ = std::string(node.size, '\0');
  }
  if (!node.symbols.empty()) data_ = node.symbols[node.default_symbol.value_or(0)];
  if (node.type == Type::map) data_.emplace<Map>();
  if (node.type == Type::array || node.type == Type::record) {
    auto& values = data_.emplace<std::vector<Value>>();
    values.reserve(node.fields.size());
    for (const detail::FieldNode& field : node.fields) values.push_back(initial_field(schema, field));
  }
}

void Value::start_if_null(Type wanted) {
  if (!is_null()) return;
  const auto is_wanted = [&](const Node* node) {
    return node->type == wanted || (wanted == Type::record && node->type == Type::map);
  };
  const Node* node = &Access::node(schema_);
  if (std::ranges::count_if(node->branches, is_wanted) == 1) node = *std::ranges::find_if(node->branches, is_wanted);
  if (is_wanted(node)) *this = Value(Access::part(schema_, *node));
}

std::string_view Value::text() const {
  const auto* held = std::get_if<std::string>(&data_);
  if (!held) refuse_kind(*this, "a string");
  return *held;
}

std::string Value::project(const Schema& target) const try {
  const Limits limits;
  std::string bytes;
  detail::Output out(bytes, limits.bytes);
  detail::Budget budget(limits);
  write_value(*this, Access::node(target), detail::ExtraFields::drop, out, budget);
  out.flush();
  return bytes;
} catch (const detail::Failure& failure) {
  refuse_use(failure.explain());
}

const Value* Value::find(std::string_view name) const {
  if (type() == Type::map) {
    const auto entry = entries().find(std::string(name));
    return entry == entries().end() ? nullptr : &entry->second;
  }
  const std::span<const Value> values = fields();
  const auto position = Access::node(schema_).position_of(name);
  return position && *position < values.size() ? &values[*position] : nullptr;
}

const Value& Value::operator[](std::string_view name) const {
  if (const Value* found = find(name)) return *found;
  if (type() == Type::map) refuse_use("the Avro map has no such key");
  refuse_use(fmt::format("the Avro record {} has no field {}", schema_.full_name(), name));
}

Value& Value::operator[](std::string_view name) {
  start_if_null(Type::record);
  if (type() != Type::map) return const_cast<Value&>(std::as_const(*this)[name]);
  const auto [entry, is_new] = entries().try_emplace(std::string(name));
  if (is_new) entry->second.schema_ = schema_.element();
  return entry->second;
}

std::span<const Value> Value::fields() const {
  if (type() != Type::record) refuse_kind(*this, "a record");
  return std::get<std::vector<Value>>(data_);
}

const std::vector<Value>& Value::items() const {
  if (type() != Type::array) refuse_kind(*this, "an array");
  return std::get<std::vector<Value>>(data_);
}

std::vector<Value>& Value::items() {
  start_if_null(Type::array);
  return const_cast<std::vector<Value>&>(std::as_const(*this).items());
}

const Value::Map& Value::entries() const {
  if (type() != Type::map) refuse_kind(*this, "a map");
  return std::get<Map>(data_);
}

Value::Map& Value::entries() {
  start_if_null(Type::map);
  return const_cast<Map&>(std::as_const(*this).entries());
}

bool Value::operator==(const Value& other) const {
  if (data_ != other.data_) return false;
  const Node& left = Access::node(schema_);
  const Node& right = Access::node(other.schema_);
  if (is_null() || &left == &right) return true;
  if (left.type == Type::record || right.type == Type::record) {
    return left.full_name == right.full_name &&
           std::ranges::equal(left.fields, right.fields, {}, &detail::FieldNode::name, &detail::FieldNode::name);
  }
  return left.logical == LogicalType::none || right.logical == LogicalType::none ||
         (left.logical == right.logical && left.scale == right.scale);
}

}  // namespace weir::avro
