// The schema of a C++ type.

#include <limits>

#include <fmt/core.h>

#include <weir/avro/json.hpp>

#include "avro/src/codec/plan.hpp"
#include "avro/src/schema/node.hpp"

namespace weir::avro::detail {
namespace {

const void* member_in(const void* record, const BoundMember& member) {
  return static_cast<const std::byte*>(record) + member.offset;
}

bool is_nullable(const BoundType& type) {
  return type.shape == Shape::choice && type.alternatives[0].type().shape == Shape::null;
}

/// Writes the schema's text. Defaults can be encoded only once the types are known, so that takes a second pass.
class Deriver {
 public:
  /// `draft` is the result of the first pass.
  explicit Deriver(const Schema* draft) {
    if (!draft) return;
    for (const Schema& named : draft->named_types()) drafts_.emplace(named.full_name(), named);
  }

  std::string text_of(const BoundType& type, std::string_view name_space, const void* initial = nullptr) {
    switch (type.shape) {
      case Shape::null:
        return R"("null")";
      case Shape::boolean:
        return R"("boolean")";
      case Shape::integer:
        return integer(type);
      case Shape::real:
        return type.size == sizeof(float) ? R"("float")" : R"("double")";
      case Shape::string:
        return R"("string")";
      case Shape::bytes:
        return R"("bytes")";
      case Shape::uuid:
        return R"({"type":"string","logicalType":"uuid"})";
      case Shape::fixed:
        if (type.logical == LogicalType::duration) return fixed("Duration", type.size, R"("logicalType":"duration")");
        return fixed(fmt::format("Fixed{}", type.size), type.size, "");
      case Shape::decimal:
        return decimal(type);
      case Shape::array:
        return fmt::format(R"({{"type":"array","items":{}}})", text_of(type.element(), name_space));
      case Shape::map:
        return fmt::format(R"({{"type":"map","values":{}}})", text_of(type.element(), name_space));
      case Shape::box:
        return text_of(type.element(), name_space);
      case Shape::choice:
        return choice(type, name_space, initial);
      case Shape::enumeration:
      case Shape::record:
        return listed(type.listing(), type.shape, name_space);
      case Shape::value:
        break;
    }
    refuse("a generic Value has no schema that is known in advance");
  }

  /// An exact schema may come from a registry, with the faults that older tools let pass.
  Schema schema_of(const BoundType& type) {
    const std::string text = text_of(type, {});
    return Schema::parse(text, {.strict = !has_exact_schema_}).value();
  }

  bool has_defaults() const { return has_defaults_; }

  /// A union's default does not name its branch, so an earlier branch might take it.
  void check_defaults(const Schema& schema) const {
    for (const Schema& named : schema.named_types()) {
      for (const Field& field : named.fields()) {
        const auto meant = meant_defaults_.find(fmt::format("{}.{}", named.full_name(), field.name));
        if (meant == meant_defaults_.end() || meant->second == field.default_bytes) continue;
        refuse(fmt::format("the default of {} would be taken for an earlier branch of its union", meant->first));
      }
    }
  }

 private:
  [[noreturn]] static void refuse(const std::string& problem) {
    throw Exception(Error(ErrorCode::invalid_argument, "cannot derive an Avro schema: " + problem));
  }

  static std::string integer(const BoundType& type) {
    const bool is_int = type.logical == LogicalType::date || type.logical == LogicalType::time_millis ||
                        type.max <= std::numeric_limits<std::int32_t>::max();
    std::string name = quote(is_int ? "int" : "long");
    if (type.logical == LogicalType::none) return name;
    return fmt::format(R"({{"type":{},"logicalType":"{}"}})", name, to_string(type.logical));
  }

  std::string fixed(const std::string& name, std::size_t size, const std::string& properties) {
    if (!known_.insert("weir." + name).second) return quote("weir." + name);
    return fmt::format(R"({{"type":"fixed","name":"weir.{}","size":{}{}{}}})", name, size,
                       properties.empty() ? "" : ",", properties);
  }

  std::string decimal(const BoundType& type) {
    const std::string properties =
        fmt::format(R"("logicalType":"decimal","precision":{},"scale":{})", type.precision, type.scale);
    if (type.fixed_size == 0) return fmt::format(R"({{"type":"bytes",{}}})", properties);
    return fixed(fmt::format("Decimal{}_{}_{}", type.precision, type.scale, type.fixed_size), type.fixed_size,
                 properties);
  }

  std::string choice(const BoundType& type, std::string_view name_space, const void* initial) {
    // Before Avro 1.12, a default had to be of the first branch.
    const std::size_t first = initial && is_nullable(type) && type.active(initial).index != 0 ? 1 : 0;
    std::string text;
    for (std::size_t index = 0; index < type.alternatives.size(); ++index) {
      const Alternative& alternative = type.alternatives[(first + index) % type.alternatives.size()];
      text += (index == 0 ? "" : ",") + text_of(alternative.type(), name_space);
    }
    return "[" + text + "]";
  }

  std::string listed(const Listing& listing, Shape shape, std::string_view name_space) {
    if (!listing.schema.empty()) {
      has_exact_schema_ = true;
      return print_schema(Access::node(Schema::parse(listing.schema, {.strict = false}).value()), known_, name_space);
    }
    const std::string name(listing.name);
    if (owners_.try_emplace(name, &listing).first->second != &listing) refuse("two types have the name " + name);
    if (!known_.insert(name).second) return quote(name);
    const std::size_t dot = name.rfind('.');
    const std::string own_space = name.substr(0, dot == std::string::npos ? 0 : dot);
    const std::string head = fmt::format(R"("name":{},"namespace":{})", quote(name), quote(own_space));
    std::string items;
    for (const BoundSymbol& symbol : listing.symbols) items += (items.empty() ? "" : ",") + quote(symbol.name);
    for (const BoundMember& member : listing.members) {
      items += (items.empty() ? "" : ",") + field(listing, member, own_space);
    }
    if (shape == Shape::record) return fmt::format(R"({{"type":"record",{},"fields":[{}]}})", head, items);
    const std::string fallback = listing.default_symbol.empty() ? "" : R"(,"default":)" + quote(listing.default_symbol);
    return fmt::format(R"({{"type":"enum",{},"symbols":[{}]{}}})", head, items, fallback);
  }

  std::string field(const Listing& record, const BoundMember& member, std::string_view name_space) {
    const void* initial = record.defaults ? member_in(record.defaults, member) : nullptr;
    has_defaults_ = has_defaults_ || initial;
    std::string text =
        fmt::format(R"({{"name":{},"type":{})", quote(member.name), text_of(*member.type, name_space, initial));
    if (initial && !drafts_.empty()) text += R"(,"default":)" + default_of(record, member);
    if (!initial && is_nullable(*member.type)) text += R"(,"default":null)";
    return text + "}";
  }

  std::string default_of(const Listing& record, const BoundMember& member) {
    const Schema schema = drafts_.at(std::string(record.name)).field(member.name).value().schema;
    const std::string name = fmt::format("{}.{}", record.name, member.name);
    std::string& bytes = meant_defaults_[name];
    const SharedPlan plan = plan_writing(schema, schema, *member.type, {}).value();
    if (const Result<void> written = write(*plan, member_in(record.defaults, member), bytes); !written) {
      refuse(fmt::format("the default of {}: {}", name, written.error().cause()));
    }
    return binary_to_json(schema, bytes, JsonUnions::plain).value();
  }

  absl::flat_hash_map<std::string, Schema> drafts_;
  NameSet known_;
  absl::flat_hash_map<std::string, const Listing*> owners_;
  absl::flat_hash_map<std::string, std::string> meant_defaults_;
  bool has_defaults_ = false;
  bool has_exact_schema_ = false;
};

}  // namespace

Result<Schema> derive_schema(const BoundType& type) try {
  Deriver first(nullptr);
  Schema draft = first.schema_of(type);
  if (!first.has_defaults()) return draft;
  Deriver second(&draft);
  Schema schema = second.schema_of(type);
  second.check_defaults(schema);
  return schema;
} catch (const Exception& exception) {
  return exception.error();
}

}  // namespace weir::avro::detail
