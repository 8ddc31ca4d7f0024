#pragma once

#include <type_traits>

#include <weir/avro/detail/describe.hpp>
#include <weir/avro/schema.hpp>

// Each macro goes after its type, in the type's own namespace. Those that take bare names take up to 256.

/// Binds a struct to the record that its public members imply, in the order given here:
/// `WEIR_AVRO_RECORD(Order, "com.acme.Order", id, amount);`. An optional has the default null.
#define WEIR_AVRO_RECORD(Type, full_name, ...) \
  WEIR_DETAIL_AVRO_LIST(Type, weir_lister.name(full_name); WEIR_DETAIL_AVRO_EACH(WEIR_DETAIL_AVRO_MEMBER, __VA_ARGS__))

/// The same, but every field has a default: the value that its member has in `Type()`. So the record can grow.
#define WEIR_AVRO_RECORD_WITH_DEFAULTS(Type, full_name, ...) \
  WEIR_DETAIL_AVRO_LIST(Type, weir_lister.name(full_name);   \
                        WEIR_DETAIL_AVRO_EACH(WEIR_DETAIL_AVRO_MEMBER, __VA_ARGS__) weir_lister.defaults())

/// Binds an enum, whose symbols are the names of the enumerators: `WEIR_AVRO_ENUM(Side, "com.acme.Side", BUY, SELL);`.
#define WEIR_AVRO_ENUM(Type, full_name, ...) \
  WEIR_DETAIL_AVRO_LIST(Type, weir_lister.name(full_name); WEIR_DETAIL_AVRO_EACH(WEIR_DETAIL_AVRO_SYMBOL, __VA_ARGS__))

/// The same, but a symbol that the enum lacks is read as `fallback`, which must also be in the list.
#define WEIR_AVRO_ENUM_WITH_DEFAULT(Type, full_name, fallback, ...)                          \
  WEIR_DETAIL_AVRO_LIST(Type, weir_lister.name(full_name);                                   \
                        weir_lister.default_symbol(#fallback, WeirLister::Listed::fallback); \
                        WEIR_DETAIL_AVRO_EACH(WEIR_DETAIL_AVRO_SYMBOL, __VA_ARGS__))

/// Binds a struct or an enum to the exact schema in the literal `text`. A `WEIR_AVRO_FIELD` follows for each field of a
/// record, or a `WEIR_AVRO_SYMBOL` for each symbol of an enum, in any order and number.
#define WEIR_AVRO_SCHEMA(Type, text, ...) WEIR_DETAIL_AVRO_LIST(Type, weir_lister.schema(text); __VA_ARGS__)
#define WEIR_AVRO_FIELD(field_name, identifier) weir_lister.member(field_name, &WeirLister::Listed::identifier)
#define WEIR_AVRO_SYMBOL(symbol_name, identifier) weir_lister.symbol(symbol_name, WeirLister::Listed::identifier)

#define WEIR_DETAIL_AVRO_LIST(Type, ...)                                                            \
  template <class WeirLister>                                                                       \
  void weir_detail_avro_list(::std::type_identity<Type>, [[maybe_unused]] WeirLister weir_lister) { \
    __VA_ARGS__;                                                                                    \
  }                                                                                                 \
  static_assert(true)

#define WEIR_DETAIL_AVRO_MEMBER(identifier) WEIR_AVRO_FIELD(#identifier, identifier);
#define WEIR_DETAIL_AVRO_SYMBOL(identifier) WEIR_AVRO_SYMBOL(#identifier, identifier);

// Each scan of the list takes one name off it.
#define WEIR_DETAIL_AVRO_EACH(apply, ...) \
  __VA_OPT__(WEIR_DETAIL_AVRO_SCAN256(WEIR_DETAIL_AVRO_FIRST(apply, __VA_ARGS__, )))
#define WEIR_DETAIL_AVRO_FIRST(apply, first, ...) \
  apply(first) __VA_OPT__(WEIR_DETAIL_AVRO_LATER WEIR_DETAIL_AVRO_PARENTHESES(apply, __VA_ARGS__))
#define WEIR_DETAIL_AVRO_LATER() WEIR_DETAIL_AVRO_FIRST
#define WEIR_DETAIL_AVRO_PARENTHESES ()
#define WEIR_DETAIL_AVRO_SCAN256(...) \
  WEIR_DETAIL_AVRO_SCAN64(WEIR_DETAIL_AVRO_SCAN64(WEIR_DETAIL_AVRO_SCAN64(WEIR_DETAIL_AVRO_SCAN64(__VA_ARGS__))))
#define WEIR_DETAIL_AVRO_SCAN64(...) \
  WEIR_DETAIL_AVRO_SCAN16(WEIR_DETAIL_AVRO_SCAN16(WEIR_DETAIL_AVRO_SCAN16(WEIR_DETAIL_AVRO_SCAN16(__VA_ARGS__))))
#define WEIR_DETAIL_AVRO_SCAN16(...) \
  WEIR_DETAIL_AVRO_SCAN4(WEIR_DETAIL_AVRO_SCAN4(WEIR_DETAIL_AVRO_SCAN4(WEIR_DETAIL_AVRO_SCAN4(__VA_ARGS__))))
#define WEIR_DETAIL_AVRO_SCAN4(...) WEIR_DETAIL_AVRO_SCAN(WEIR_DETAIL_AVRO_SCAN(WEIR_DETAIL_AVRO_SCAN(__VA_ARGS__)))
#define WEIR_DETAIL_AVRO_SCAN(...) __VA_ARGS__

namespace weir::avro {

class Value;

/// A type with a schema of its own: one that has a macro, or any other that can be a member.
template <class T>
concept HasSchema = detail::Bound<T> && !std::is_same_v<T, Value>;

/// Thread-safe. Throws `Exception` if the macros describe no valid schema, as when two structs have one name.
template <class T>
const Schema& schema_of() {
  // Never destroyed, since threads may outlive `main`.
  static const Schema* const schema = new Schema(detail::derive_schema(detail::bound_type<T>()).value());
  return *schema;
}

}  // namespace weir::avro
