#include "tools/cli/schema/generator.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>
#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <weir/avro.hpp>

#include "tools/cli/schema/cpp_text.hpp"
#include "tools/cli/schema/literals.hpp"

namespace weir::cli {
namespace {

using avro::Schema;
using avro::Type;
using avro::Value;

constexpr std::string_view header_start = R"(// Written by `weir schema generate`. Change the schemas, not this file.

#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <weir/avro.hpp>
)";

/// A larger fixed is kept on the heap.
constexpr std::size_t largest_inline_fixed = 1024;

/// A record or an enum.
struct Generated {
  Schema schema{};
  std::string name_space{};
  std::string name{};
  /// For its fields or symbols.
  std::vector<std::string> members{};
  /// Its place in the header.
  std::size_t rank = 0;
};

bool is_generated(const Schema& schema) { return schema.type() == Type::record || schema.type() == Type::enumeration; }

void add_mentioned_types(const Schema& schema, std::vector<Schema>& mentioned) {
  if (is_generated(schema)) mentioned.push_back(schema);
  if (schema.type() == Type::array || schema.type() == Type::map) add_mentioned_types(schema.element(), mentioned);
  for (const Schema& branch : schema.branches()) add_mentioned_types(branch, mentioned);
}

/// Each type comes after those that it uses, unless they also use it.
std::vector<Schema> in_order_of_use(std::span<const Schema> schemas) {
  struct Task {
    Schema schema;
    bool is_ready;
  };
  std::vector<Task> tasks;
  const auto add_tasks = [&](const std::vector<Schema>& types) {
    for (std::size_t index = types.size(); index-- > 0;) tasks.push_back({types[index], false});
  };
  std::vector<Schema> roots;
  for (const Schema& schema : schemas) add_mentioned_types(schema, roots);
  // So that the order of the files does not matter.
  std::ranges::sort(roots, {}, &Schema::full_name);
  add_tasks(roots);

  std::vector<Schema> ordered;
  std::set<std::string> seen;
  while (!tasks.empty()) {
    const Task task = tasks.back();
    tasks.pop_back();
    if (task.is_ready) ordered.push_back(task.schema);
    if (!seen.emplace(task.schema.full_name()).second) continue;
    tasks.push_back({task.schema, true});
    std::vector<Schema> used;
    for (const avro::Field& field : task.schema.fields()) add_mentioned_types(field.schema, used);
    add_tasks(used);
  }
  return ordered;
}

/// Names that need no change have the first choice.
std::vector<std::string> member_names(const Schema& schema, const std::string& type_name) {
  std::vector<std::string> given(schema.symbols().begin(), schema.symbols().end());
  for (const avro::Field& field : schema.fields()) given.emplace_back(field.name);
  const NameKind kind = schema.type() == Type::record ? NameKind::member : NameKind::enumerator;
  std::set<std::string> taken{type_name};
  std::vector<std::string> names(given.size());
  for (const bool unchanged : {true, false}) {
    for (std::size_t index = 0; index < given.size(); ++index) {
      const std::string name = cpp_name(given[index], kind);
      if ((name == given[index]) == unchanged) names[index] = claim_name(name, taken);
    }
  }
  return names;
}

class HeaderWriter {
 public:
  HeaderWriter(std::span<const Schema> schemas, const std::optional<std::string>& name_space) {
    std::map<std::string, std::set<std::string>> taken;
    for (const Schema& schema : in_order_of_use(schemas)) {
      Generated type{.schema = schema, .name_space = name_space.value_or(cpp_namespace(schema.name_space()))};
      type.name = claim_name(cpp_name(schema.name(), NameKind::type), taken[type.name_space]);
      type.members = member_names(schema, type.name);
      type.rank = types_.size();
      ranks_.emplace(schema.full_name(), type.rank);
      types_.push_back(std::move(type));
    }
    if (types_.empty()) throw std::invalid_argument("the schemas have no record or enum to generate");
  }

  std::string write() {
    for (const Generated& type : types_) {
      current_ = &type;
      std::string code = cpp_comment(type.schema.doc(), "");
      code += type.schema.type() == Type::record ? record() : enumeration();
      definitions_.emplace_back(type.name_space, code + binding());
    }
    std::vector<Part> parts;
    parts.reserve(declared_early_.size() + definitions_.size() + late_defaults_.size() + 1);
    for (const std::size_t rank : declared_early_) {
      parts.emplace_back(types_[rank].name_space, fmt::format("struct {};\n", types_[rank].name));
    }
    parts.insert(parts.end(), definitions_.begin(), definitions_.end());
    parts.insert(parts.end(), late_defaults_.begin(), late_defaults_.end());
    parts.emplace_back();

    std::string out(header_start);
    std::string open;
    for (const auto& [name_space, code] : parts) {
      if (name_space != open && !open.empty()) out += fmt::format("\n}}  // namespace {}\n", open);
      if (name_space != open && !name_space.empty()) out += fmt::format("\nnamespace {} {{\n", name_space);
      open = name_space;
      if (!code.empty()) out += "\n" + code;
    }
    return out;
  }

 private:
  /// A namespace, and code in it.
  using Part = std::pair<std::string, std::string>;

  const Generated& generated(const Schema& schema) const { return types_[ranks_.at(std::string(schema.full_name()))]; }

  std::string name_of(const Generated& type) {
    if (type.rank > current_->rank && type.schema.type() == Type::record) declared_early_.insert(type.rank);
    const bool is_hidden = std::ranges::find(current_->members, type.name) != current_->members.end();
    if (type.name_space == current_->name_space && !is_hidden) return type.name;
    return fmt::format("{}{}::{}", type.name_space.empty() ? "" : "::", type.name_space, type.name);
  }

  std::string type_of(const Schema& schema) {
    if (std::string logical = logical_type_name(schema); !logical.empty()) return logical;
    switch (schema.type()) {
      case Type::record:
      case Type::enumeration: {
        const std::string name = name_of(generated(schema));
        return generated(schema).rank >= holder_->rank ? fmt::format("weir::avro::Box<{}>", name) : name;
      }
      case Type::array: {
        // A struct may hold a vector of itself without a box.
        const bool is_own = schema.element().full_name() == holder_->schema.full_name();
        return fmt::format("std::vector<{}>", is_own ? name_of(*holder_) : type_of(schema.element()));
      }
      case Type::map:
        return fmt::format("std::map<std::string, {}>", type_of(schema.element()));
      case Type::union_of:
        return is_optional(schema) ? fmt::format("std::optional<{}>", present_type_of(schema))
                                   : present_type_of(schema);
      case Type::fixed:
        if (schema.fixed_size() == 0 || schema.fixed_size() > largest_inline_fixed) return "weir::avro::Bytes";
        return fmt::format("std::array<std::uint8_t, {}>", schema.fixed_size());
      default:
        return std::array{"std::monostate", "bool",   "std::int32_t",      "std::int64_t",
                          "float",          "double", "weir::avro::Bytes", "std::string"}
            .at(static_cast<std::size_t>(schema.type()));
    }
  }

  static bool is_null(const Schema& schema) { return schema.type() == Type::null; }

  static bool is_optional(const Schema& choice) {
    const std::vector<Schema> branches = choice.branches();
    return branches.size() > 1 && std::ranges::any_of(branches, is_null);
  }

  /// The branches of a union, without the null that an optional stands for.
  static std::vector<Schema> present_branches(const Schema& choice) {
    std::vector<Schema> branches = choice.branches();
    if (is_optional(choice)) std::erase_if(branches, is_null);
    return branches;
  }

  std::string present_type_of(const Schema& choice) {
    std::vector<std::string> types;
    for (const Schema& branch : present_branches(choice)) types.push_back(type_of(branch));
    if (types.empty()) {
      throw std::invalid_argument(fmt::format("{} has a union without branches", current_->schema.full_name()));
    }
    if (types.size() == 1 && is_optional(choice)) return types[0];
    return fmt::format("std::variant<{}>", absl::StrJoin(types, ", "));
  }

  /// What initializes a `type_of(schema)` with `value`.
  std::string expression(const Schema& schema, const Value& value) {
    if (schema.type() == Type::union_of) return union_expression(schema, value);
    if (!logical_type_name(schema).empty()) return logical_expression(value);
    std::vector<std::string> items;
    switch (schema.type()) {
      case Type::boolean:
        return value.as<bool>() ? "true" : "false";
      case Type::int32:
      case Type::int64:
        return integer_literal(value.as<std::int64_t>());
      case Type::float32:
      case Type::float64:
        return real_literal(value.as<double>(), schema.type() == Type::float32);
      case Type::string:
        return string_expression(value.as<std::string_view>());
      case Type::enumeration: {
        const auto position = std::ranges::find(schema.symbols(), value.as<std::string>()) - schema.symbols().begin();
        return type_of(schema) + "::" + generated(schema).members[position];
      }
      case Type::record:
        return record_expression(schema, value);
      case Type::array:
        for (const Value& item : value.items()) items.push_back(expression(schema.element(), item));
        break;
      case Type::map:
        for (const auto& [key, entry] : value.entries()) {
          items.push_back(
              fmt::format("{{std::string({}), {}}}", string_expression(key), expression(schema.element(), entry)));
        }
        break;
      case Type::bytes:
      case Type::fixed:
        items.push_back(byte_list(value.as<std::string_view>()));
        break;
      default:
        break;
    }
    return fmt::format("{}{{{}}}", type_of(schema), absl::StrJoin(items, ", "));
  }

  std::string record_expression(const Schema& schema, const Value& value) {
    const Generated& type = generated(schema);
    needs_late_default_ = needs_late_default_ || type.rank >= current_->rank;
    const std::string name = name_of(type);
    std::vector<std::string> items;
    const std::vector<avro::Field> fields = schema.fields();
    items.reserve(fields.size());
    const Generated* const holder = std::exchange(holder_, &type);
    for (std::size_t index = 0; index < fields.size(); ++index) {
      items.push_back(
          fmt::format(".{} = {}", type.members[index], expression(fields[index].schema, value.fields()[index])));
    }
    holder_ = holder;
    return fmt::format("{}{{{}}}", name, absl::StrJoin(items, ", "));
  }

  std::string union_expression(const Schema& choice, const Value& value) {
    if (value.is_null()) return is_optional(choice) ? "std::nullopt" : "std::monostate{}";
    const std::vector<Schema> branches = present_branches(choice);
    const auto branch = std::ranges::find(branches, value.schema().full_name(), &Schema::full_name);
    std::string inner = expression(*branch, value);
    if (branches.size() == 1 && is_optional(choice)) return inner;
    return fmt::format("{}(std::in_place_index<{}>, {})", present_type_of(choice), branch - branches.begin(), inner);
  }

  /// What follows the name of a member. A default that needs a struct which is not complete yet comes from a function.
  std::string initializer(const avro::Field& field, const std::string& member, std::set<std::string>& taken,
                          std::string& functions) {
    if (!field.default_bytes) return "{}";
    Value value;
    avro::Reader<Value>::create(field.schema)->read(*field.default_bytes, value).value();
    needs_late_default_ = false;
    std::string initial;
    try {
      initial = expression(field.schema, value);
    } catch (const Exception& exception) {
      throw std::invalid_argument(fmt::format("the default of {}.{} does not fit its logical type: {}",
                                              current_->schema.full_name(), field.name, exception.error().cause()));
    }
    const std::string type = type_of(field.schema);
    if (initial == "std::nullopt" || (type == "std::string" && initial == R"("")")) return "{}";
    if (!needs_late_default_) return initial.starts_with(type + "{") ? initial.substr(type.size()) : " = " + initial;
    const std::string function = claim_name("default_" + member, taken);
    functions += fmt::format("  static {} {}();\n", type, function);
    late_defaults_.emplace_back(current_->name_space, fmt::format("inline auto {}::{}() -> {} {{\n  return {};\n}}\n",
                                                                  current_->name, function, type, initial));
    return fmt::format(" = {}()", function);
  }

  std::string record() {
    holder_ = current_;
    std::set<std::string> taken(current_->members.begin(), current_->members.end());
    std::string members;
    std::string functions;
    const std::vector<avro::Field> fields = current_->schema.fields();
    for (std::size_t index = 0; index < fields.size(); ++index) {
      const std::string& member = current_->members[index];
      members += cpp_comment(fields[index].doc, "  ");
      members += fmt::format("  {} {}{};\n", type_of(fields[index].schema), member,
                             initializer(fields[index], member, taken, functions));
    }
    return fmt::format("struct {0} {{\n{1}{2}{3}  bool operator==(const {0}&) const = default;\n}};\n", current_->name,
                       members, members.empty() ? "" : "\n", functions);
  }

  std::string enumeration() const {
    std::string lines;
    for (const std::string& member : current_->members) lines += fmt::format("  {},\n", member);
    return fmt::format("enum class {} {{\n{}}};\n", current_->name, lines);
  }

  std::string binding() const {
    const Schema& schema = current_->schema;
    std::string code = fmt::format("WEIR_AVRO_SCHEMA(\n    {},{}", current_->name, schema_literals(schema));
    const std::vector<avro::Field> fields = schema.fields();
    for (std::size_t index = 0; index < current_->members.size(); ++index) {
      const std::string_view name = fields.empty() ? schema.symbols()[index] : fields[index].name;
      code += fmt::format(",\n    WEIR_AVRO_{}({}, {})", fields.empty() ? "SYMBOL" : "FIELD", cpp_literal(name),
                          current_->members[index]);
    }
    return code + (current_->members.empty() ? ", );\n" : ");\n");
  }

  std::vector<Generated> types_;
  std::map<std::string, std::size_t> ranks_;
  /// The type that is being defined, which decides how names are spelt.
  const Generated* current_ = nullptr;
  /// The struct whose member is being spelt, which decides what is boxed. In a default it may be another.
  const Generated* holder_ = nullptr;
  bool needs_late_default_ = false;
  std::set<std::size_t> declared_early_;
  std::vector<Part> definitions_;
  std::vector<Part> late_defaults_;
};

}  // namespace

std::string generate_header(std::span<const Schema> schemas, const std::optional<std::string>& name_space) {
  if (name_space && !is_cpp_namespace(*name_space)) {
    throw std::invalid_argument("the namespace must be one of C++, such as shop::events");
  }
  return HeaderWriter(schemas, name_space).write();
}

}  // namespace weir::cli
