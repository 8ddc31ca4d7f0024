#include <fmt/core.h>

#include "avro/src/codec/logical.hpp"
#include "avro/src/codec/plan.hpp"

namespace weir::avro::detail {
namespace {

template <class T, class Variant>
T& hold(Variant& data) {
  T* held = std::get_if<T>(&data);
  return held ? *held : data.template emplace<T>();
}

/// Runs a plan over the bytes of one value. Its functions take the position and return the next, so that it stays in a
/// register.
class Reading {
 public:
  Reading(const Plan& plan, const char* end) : plan_(plan), end_(end), budget_(plan.limits) {}

  /// Runs `count` steps on the members of `object`.
  const char* run(const Step* first, std::size_t count, void* object, const char* at) {
    Input in(at, end_);
    const Step* field = first;
    try {
      for (const Step* const last = first + count; field != last; ++field) {
        at = in.at;
        read_one(field, static_cast<std::byte*>(object) + field->offset, in);
      }
    } catch (Failure& failure) {
      failure.in_field(field->field);
      if (!failure.at) failure.at = at;
      throw;
    }
    return in.at;
  }

  [[gnu::always_inline]] const char* read_record(const Step& step, void* object, const char* at) {
    budget_.descend();
    budget_.take_fields(step.count);
    at = run(step.next, step.count, object, at);
    budget_.ascend();
    return at;
  }

 private:
  class Entries final : public EntrySource {
   public:
    Entries(Reading& reading, const Step& step, const char* at)
        : in(at, reading.end_), reading_(reading), step_(step) {}

    std::optional<std::string_view> next_key() override {
      if (left_ == 0) {
        left_ = blocks_.next(in, false);
        if (left_ == 0) return std::nullopt;
        reading_.budget_.take(left_, step_.memory + Budget::entry_memory);
      }
      --left_;
      return in.text();
    }

    void read_element(void* element) override {
      try {
        in.at = reading_.run(step_.next, 1, element, in.at);
      } catch (Failure& failure) {
        failure.in_entry();
        throw;
      }
    }

    Input in;

   private:
    Reading& reading_;
    const Step& step_;
    Blocks blocks_;
    std::size_t left_ = 0;
  };

  [[gnu::always_inline]] void read_one(const Step* step, void* target, Input& in) {
    for (;;) {
      switch (step->op) {
        case Op::null:
        case Op::unbox:
          return;
        case Op::boolean:
          return store(target, in.boolean());
        case Op::int32:
          return store(target, in.int32());
        case Op::int64:
          return store(target, in.int64());
        case Op::float32:
          return store(target, in.real<float>());
        case Op::float64:
          return store(target, in.real<double>());
        case Op::string:
          return read_string(in, *static_cast<std::string*>(target));
        case Op::symbol:
          return read_symbol(*step, in.index(step->count), target);
        case Op::branch:
          step = step->next + in.index(step->count);
          if (step->op != Op::select) continue;
          [[fallthrough]];
        case Op::select:
          if (step->memory != 0) budget_.take(1, step->memory);
          target = step->select(target);
          step = step->next;
          continue;
        case Op::value:
          target = prepare(*static_cast<Value*>(target), *step->to);
          step = step->next;
          continue;
        case Op::record:
          in.at = read_record(*step, target, in.at);
          return;
        case Op::array:
          in.at = read_array(*step, target, in.at);
          return;
        case Op::map:
          in.at = read_map(*step, target, in.at);
          return;
        case Op::integer:
          in.at = read_integer(*step, target, in);
          return;
        case Op::real:
          in.at = read_real(*step, target, in);
          return;
        case Op::blob:
          in.at = read_blob(*step, target, in);
          return;
        case Op::skip:
          in.at = skip(*step->from, in);
          return;
        case Op::constant:
          return read_default(*step, target);
        case Op::refuse:
          fail(*step->text);
      }
      __builtin_unreachable();
    }
  }

  [[gnu::always_inline]] static void read_string(Input& in, std::string& target) {
    const std::string_view text = in.sized();
    // Branches on a length are hard to predict, and cost more than a copy. A reused member's capacity stays the same.
    const std::size_t width = std::min(target.capacity(), short_text);
    if (text.size() <= width && in.end - text.data() >= std::ptrdiff_t{short_text}) [[likely]] {
      target.clear();
      target.append(text.data(), width);
      target.erase(text.size());
      if (!starts_with_ascii(text.data(), text.size())) check_utf8(text);
      return;
    }
    // Unlike resize, erase is inlined.
    if (text.size() <= target.size()) {
      target.erase(text.size());
    } else {
      target.append(text.data(), text.size() - target.size());
    }
    if (!copy_ascii(target.data(), text)) check_utf8(text);
  }

  [[gnu::always_inline]] void read_symbol(const Step& step, std::size_t index, void* target) {
    const SymbolPair& pair = step.symbols[index];
    if (pair.is_known && step.type->shape == Shape::enumeration) return store_integer(target, *step.type, pair.member);
    read_symbol_text(step, pair, target);
  }

  [[gnu::noinline]] void read_symbol_text(const Step& step, const SymbolPair& pair, void* target) {
    if (!pair.is_known) {
      fail(fmt::format("is a symbol that the reader's enum {} lacks, and that has no default", step.to->full_name));
    }
    const std::string& symbol = step.to->symbols[pair.member];
    budget_.take(symbol.size(), 1);
    *static_cast<std::string*>(target) = symbol;
  }

  [[gnu::noinline]] static const char* read_integer(const Step& step, void* target, Input in) {
    std::int64_t value = step.from->type == Type::int32 ? in.int32() : in.int64();
    if (step.from->logical != step.to->logical) value = convert_time(value, *step.from, *step.to);
    if (value < step.type->min || value > step.type->max) {
      fail(fmt::format("does not fit its member, which holds {} to {}", step.type->min, step.type->max));
    }
    store_integer(target, *step.type, value);
    return in.at;
  }

  template <class Real>
  static Real promote(Type from, Input& in) {
    if (from == Type::float32) return in.real<float>();
    return static_cast<Real>(from == Type::int32 ? in.int32() : in.int64());
  }

  [[gnu::noinline]] static const char* read_real(const Step& step, void* target, Input in) {
    if (step.to->type == Type::float64) {
      store(target, promote<double>(step.from->type, in));
    } else if (step.type->size == sizeof(double)) {
      store<double>(target, promote<float>(step.from->type, in));
    } else {
      store(target, promote<float>(step.from->type, in));
    }
    return in.at;
  }

  [[gnu::noinline]] static const char* read_blob(const Step& step, void* target, Input in) {
    const Node& from = *step.from;
    const Node& to = *step.to;
    const Shape shape = step.type->shape;
    std::string_view bytes = from.type == Type::fixed ? in.take(from.size) : in.sized();
    if (shape == Shape::uuid && to.type == Type::string) {
      store(target, uuid_from_text(bytes));
      return in.at;
    }
    if (shape == Shape::decimal) {
      store(target, convert_decimal(decimal_from_bytes(bytes), from, to));
      return in.at;
    }
    if (from.type == Type::string || to.type == Type::string) check_utf8(bytes);
    std::string converted;
    if (needs_conversion(from, to)) {
      converted = decimal_to_bytes(convert_decimal(decimal_from_bytes(bytes), from, to), to);
      bytes = converted;
    }
    if (shape == Shape::string) {
      *static_cast<std::string*>(target) = bytes;
    } else {
      if (shape == Shape::bytes) target = step.type->resize(target, bytes.size());
      if (!bytes.empty()) std::memcpy(target, bytes.data(), bytes.size());
    }
    return in.at;
  }

  [[gnu::noinline]] const char* read_array(const Step& step, void* target, const char* at) {
    budget_.descend();
    const BoundType& type = *step.type;
    const bool are_empty = step.from->element->is_empty;
    Input in(at, end_);
    Blocks blocks;
    std::size_t size = 0;
    while (const std::size_t count = blocks.next(in, are_empty)) {
      budget_.take_elements(count, step.memory, are_empty);
      auto* const elements = static_cast<std::byte*>(type.resize(target, size + count));
      try {
        for (const std::size_t last = size + count; size != last; ++size) {
          at = in.at;
          bool bit = false;
          read_one(step.next, type.set_bit ? static_cast<void*>(&bit) : elements + size * step.memory, in);
          if (type.set_bit) type.set_bit(target, size, bit);
        }
      } catch (Failure& failure) {
        failure.in_element(size);
        if (!failure.at) failure.at = at;
        throw;
      }
    }
    if (size == 0) type.resize(target, 0);
    budget_.ascend();
    return in.at;
  }

  [[gnu::noinline]] const char* read_map(const Step& step, void* target, const char* at) {
    budget_.descend();
    Entries entries(*this, step, at);
    step.type->read_entries(target, entries);
    budget_.ascend();
    return entries.in.at;
  }

  [[gnu::noinline]] void read_default(const Step& step, void* target) {
    budget_.take(step.text->size(), 1);
    const char* const end = std::exchange(end_, step.text->data() + step.text->size());
    try {
      run(step.next, 1, target, step.text->data());
    } catch (Failure& failure) {
      // Its position is not in the record.
      failure.at = nullptr;
      throw;
    }
    end_ = end;
  }

  /// Gives `value` its type, and returns where its content goes.
  [[gnu::noinline]] void* prepare(Value& value, const Node& type) {
    Access::set_schema(value, plan_.to, type);
    auto& data = Access::data(value);
    if (type.type == Type::null || type.type == Type::union_of) return &hold<std::monostate>(data);
    if (type.type == Type::boolean) return &hold<bool>(data);
    if (type.is_integer()) return &hold<std::int64_t>(data);
    if (type.is_real()) return &hold<double>(data);
    if (type.type == Type::array) return &hold<std::vector<Value>>(data);
    if (type.type == Type::map) return &hold<Value::Map>(data);
    if (type.type != Type::record) return &hold<std::string>(data);
    budget_.take(type.fields.size(), sizeof(Value));
    auto& fields = hold<std::vector<Value>>(data);
    fields.resize(type.fields.size());
    return fields.empty() ? &value : fields.data();
  }

  [[gnu::noinline]] const char* skip(const Node& type, Input in) {
    if (type.is_empty) return in.at;
    switch (type.type) {
      case Type::boolean:
        in.boolean();
        break;
      case Type::int32:
      case Type::int64:
      case Type::enumeration:
        in.varint();
        break;
      case Type::float32:
        in.take(sizeof(float));
        break;
      case Type::float64:
        in.take(sizeof(double));
        break;
      case Type::fixed:
        in.take(type.size);
        break;
      case Type::bytes:
      case Type::string:
        in.sized();
        break;
      case Type::union_of: {
        const Node& branch = *type.branches[in.index(type.branches.size())];
        return skip(branch, in);
      }
      default:
        return skip_container(type, in);
    }
    return in.at;
  }

  const char* skip_container(const Node& type, Input in) {
    budget_.descend();
    budget_.take_fields(type.fields.size());
    for (const FieldNode& field : type.fields) in.at = skip(*field.type, in);
    if (type.element) {
      const bool are_empty = type.type == Type::array && type.element->is_empty;
      Blocks blocks;
      while (std::size_t count = blocks.next(in, are_empty)) {
        for (; count > 0 && !are_empty; --count) {
          if (type.type == Type::map) in.sized();
          in.at = skip(*type.element, in);
        }
      }
    }
    budget_.ascend();
    return in.at;
  }

  const Plan& plan_;
  const char* end_;
  Budget budget_;
};

}  // namespace

Result<void> read(const Plan& plan, std::string_view bytes, void* value) {
  try {
    if (bytes.size() > plan.limits.bytes) fail_size(plan.limits.bytes);
    Input in(bytes);
    Reading reading(plan, in.end);
    in.at = plan.root.op == Op::record ? reading.read_record(plan.root, value, in.at)
                                       : reading.run(&plan.root, 1, value, in.at);
    in.expect_end();
    return {};
  } catch (const Failure& failure) {
    return Error(ErrorCode::deserialization_failed, failure.explain("the Avro value", bytes.data()));
  }
}

}  // namespace weir::avro::detail
