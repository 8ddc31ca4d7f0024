#include "avro/src/generic/value_writer.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "avro/src/codec/logical.hpp"
#include "avro/src/codec/match.hpp"

namespace weir::avro::detail {
namespace {

const Node& type_of(const Value& value) {
  return value.is_null() ? primitive(Type::null) : Access::node(value.schema());
}

/// What a program may assign beyond what resolution allows, as C++ has fewer types than Avro: a long for an int, a
/// double for a float, a string for a symbol, and bytes for a fixed or a decimal.
bool stands_in_for(const Value& value, const Node& from, const Node& to) {
  if (from.is_integer()) return to.type == Type::int32 && logical_types_agree(from, to);
  if (from.is_real()) return to.is_real();
  const auto* text = std::get_if<std::string>(&Access::data(value));
  if (!text) return false;
  if (to.type == Type::enumeration) return from.type == Type::string && to.positions.contains(*text);
  if (from.type == Type::enumeration) return to.type == Type::string;
  if (to.type != Type::bytes && to.type != Type::fixed) return false;
  if (from.logical == LogicalType::decimal && to.logical == LogicalType::decimal) return true;
  if (from.logical != LogicalType::none && to.logical != LogicalType::none && from.logical != to.logical) return false;
  if (from.type == Type::string && to.logical != LogicalType::none) return false;
  return to.type == Type::bytes || to.size == text->size() || from.logical == LogicalType::uuid;
}

class ValueWriter {
 public:
  ValueWriter(ExtraFields extra, Output& out, Budget& budget) : extra_(extra), out_(out), budget_(budget) {}

  void write(const Value& value, const Node& to) {
    const Node& from = type_of(value);
    if (to.type == Type::union_of) {
      const std::size_t index = branch_for(value, from, to);
      out_.count(index);
      return write(value, *to.branches[index]);
    }
    const auto& data = Access::data(value);
    if (from.logical == LogicalType::uuid && to.logical == LogicalType::uuid && from.type != to.type) {
      return write_other_uuid(std::get<std::string>(data), to);
    }
    if (&from != &to && !types_match(from, to, Aliases::of_both) && !stands_in_for(value, from, to)) refuse(from, to);
    if (const auto* flag = std::get_if<bool>(&data)) return out_.plain(*flag);
    if (const auto* integer = std::get_if<std::int64_t>(&data)) return write_integer(out_, *integer, from, to);
    if (const auto* real = std::get_if<double>(&data)) return write_real(*real, to);
    if (const auto* text = std::get_if<std::string>(&data)) return write_text(*text, from, to);
    if (value.is_null()) return;
    budget_.descend();
    if (to.type == Type::record) write_record(value.fields(), from, to);
    if (to.type == Type::array) write_array(value.items(), *to.element);
    if (to.type == Type::map) write_map(value.entries(), *to.element);
    budget_.ascend();
  }

 private:
  [[noreturn]] static void refuse(const Node& from, const Node& to) {
    if (from.type == Type::string && to.type == Type::enumeration) refuse_symbol(to);
    fail(fmt::format("is {}, where {} is needed", from.type == Type::null ? "null or not set" : describe(from),
                     describe(to)));
  }

  [[noreturn]] static void refuse_symbol(const Node& to) {
    fail(fmt::format("is none of the symbols of {}", to.full_name));
  }

  static std::size_t branch_for(const Value& value, const Node& from, const Node& to) {
    const auto chosen = choose_branch(from, to, Aliases::of_both);
    if (chosen && to.branches[*chosen]->type == from.type) return *chosen;
    // An integer stays an integer if it can, and a string rather names a symbol than becomes bytes.
    const auto* integer = std::get_if<std::int64_t>(&Access::data(value));
    const bool exceeds_int = integer && *integer != static_cast<std::int32_t>(*integer);
    for (std::size_t index = 0; index < to.branches.size(); ++index) {
      if (stands_in_for(value, from, *to.branches[index]) && !(exceeds_int && chosen)) return index;
    }
    if (!chosen) refuse(from, to);
    return *chosen;
  }

  void write_other_uuid(const std::string& uuid, const Node& to) {
    if (to.type == Type::fixed) return out_.plain(uuid_from_text(uuid).bytes);
    const auto text = uuid_to_text({load<decltype(Uuid::bytes)>(uuid.data())});
    out_.sized({text.data(), text.size()});
  }

  void write_real(double real, const Node& to) {
    if (to.type == Type::float64) return out_.real(real);
    if (std::isfinite(real) && std::abs(real) > std::numeric_limits<float>::max()) fail("does not fit a float");
    out_.real(static_cast<float>(real));
  }

  void write_text(const std::string& text, const Node& from, const Node& to) {
    if (to.type != Type::enumeration) return write_bytes(out_, text, from, to);
    const auto position = to.position_of(text);
    if (!position) refuse_symbol(to);
    budget_.take(text.size(), 1);
    out_.count(*position);
  }

  void write_record(std::span<const Value> fields, const Node& from, const Node& to) {
    if (fields.size() != from.fields.size()) fail("has been moved from");
    budget_.take(to.fields.size(), sizeof(Value));
    budget_.take_fields(to.fields.size());
    const bool is_in_order =
        &from == &to || std::ranges::equal(from.fields, to.fields, {}, &FieldNode::name, &FieldNode::name);
    std::vector<std::optional<std::size_t>> sources;
    if (!is_in_order) {
      sources = match_fields(from, to, Aliases::of_both);
      if (extra_ == ExtraFields::refuse) refuse_lost_field(sources, from, to);
    }
    for (std::size_t index = 0; index < to.fields.size(); ++index) {
      const FieldNode& field = to.fields[index];
      try {
        if (is_in_order || sources[index]) {
          write(fields[is_in_order ? index : *sources[index]], *field.type);
        } else {
          if (!field.default_bytes) fail("is missing, and has no default");
          out_.raw(*field.default_bytes);
        }
      } catch (Failure& failure) {
        failure.in_field(field.name);
        throw;
      }
    }
  }

  static void refuse_lost_field(const std::vector<std::optional<std::size_t>>& sources, const Node& from,
                                const Node& to) {
    std::vector<bool> is_written(from.fields.size());
    for (const auto& source : sources) {
      if (source) is_written[*source] = true;
    }
    for (std::size_t index = 0; index < is_written.size(); ++index) {
      if (is_written[index]) continue;
      fail(fmt::format("has the field {}, which the schema's {} lacks", from.fields[index].name, to.full_name));
    }
  }

  void write_array(const std::vector<Value>& items, const Node& element) {
    budget_.take_elements(items.size(), sizeof(Value), element.is_empty);
    if (!items.empty()) out_.count(items.size());
    for (std::size_t index = 0; index < items.size(); ++index) {
      try {
        write(items[index], element);
      } catch (Failure& failure) {
        failure.in_element(index);
        throw;
      }
    }
    out_.count(0);
  }

  void write_map(const Value::Map& entries, const Node& element) {
    budget_.take(entries.size(), sizeof(Value) + Budget::entry_memory);
    if (!entries.empty()) out_.count(entries.size());
    try {
      for (const auto& [key, entry] : entries) {
        out_.text(key);
        write(entry, element);
      }
    } catch (Failure& failure) {
      failure.in_entry();
      throw;
    }
    out_.count(0);
  }

  ExtraFields extra_;
  Output& out_;
  Budget& budget_;
};

}  // namespace

void write_value(const Value& value, const Node& to, ExtraFields extra, Output& out, Budget& budget) {
  ValueWriter(extra, out, budget).write(value, to);
}

}  // namespace weir::avro::detail
