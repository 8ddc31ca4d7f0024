#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "avro/src/codec/logical.hpp"
#include "avro/src/codec/plan.hpp"
#include "avro/src/generic/value_writer.hpp"

namespace weir::avro::detail {
namespace {

/// Runs a plan over one object.
class Writing {
 public:
  Writing(const Plan& plan, std::string& out) : budget_(plan.limits), out_(out, plan.limits.bytes) {}

  /// Runs `count` steps on the members of `object`.
  void run(const Step* first, std::size_t count, const void* object) {
    const Step* field = first;
    try {
      for (const Step* const last = first + count; field != last; ++field) {
        write_one(field, static_cast<const std::byte*>(object) + field->offset);
      }
    } catch (Failure& failure) {
      failure.in_field(field->field);
      throw;
    }
  }

  void finish() { out_.flush(); }

 private:
  class Entries final : public EntrySink {
   public:
    Entries(Writing& writing, const Step& element) : writing_(writing), element_(element) {}

    void write_entry(const std::string& key, const void* element) override {
      try {
        writing_.out_.text(key);
        writing_.run(&element_, 1, element);
      } catch (Failure& failure) {
        failure.in_entry();
        throw;
      }
    }

   private:
    Writing& writing_;
    const Step& element_;
  };

  [[gnu::always_inline]] void write_one(const Step* step, const void* source) {
    for (;;) {
      switch (step->op) {
        case Op::null:
        case Op::skip:
          return;
        case Op::boolean:
          return out_.plain(load<bool>(source));
        case Op::int32:
          return out_.integer(load<std::int32_t>(source));
        case Op::int64:
          return out_.integer(load<std::int64_t>(source));
        case Op::float32:
          return out_.real(load<float>(source));
        case Op::float64:
          return out_.real(load<double>(source));
        case Op::string:
          return out_.text(*static_cast<const std::string*>(source));
        case Op::integer:
          return write_integer(out_, checked_integer(*step, source), *step->from, *step->to);
        case Op::real:
          return write_real(*step, source);
        case Op::blob:
          return write_blob(*step, source);
        case Op::symbol:
          return write_symbol(*step, source);
        case Op::record:
          budget_.descend();
          budget_.take_fields(step->count);
          run(step->next, step->count, source);
          return budget_.ascend();
        case Op::array:
        case Op::map:
          return write_container(*step, source);
        case Op::branch: {
          const Active active = step->type->active(source);
          source = active.value;
          step = step->next + active.index;
          continue;
        }
        case Op::select:
          out_.count(step->count);
          step = step->next;
          continue;
        case Op::unbox:
          budget_.take(1, step->memory);
          source = step->type->elements(source).first;
          step = step->next;
          continue;
        case Op::value:
          return write_value(*static_cast<const Value*>(source), *step->to, ExtraFields::refuse, out_, budget_);
        case Op::constant:
          return out_.raw(*step->text);
        case Op::refuse:
          fail(*step->text);
      }
      __builtin_unreachable();
    }
  }

  static std::int64_t checked_integer(const Step& step, const void* source) {
    const std::int64_t value = load_integer(source, *step.type);
    if (value < step.type->min) fail("does not fit a long");
    return value;
  }

  [[gnu::noinline]] void write_real(const Step& step, const void* source) {
    if (step.type->shape == Shape::real) return out_.real<double>(load<float>(source));
    write_integer(out_, checked_integer(step, source), *step.from, *step.to);
  }

  [[gnu::noinline]] void write_blob(const Step& step, const void* source) {
    const BoundType& type = *step.type;
    const Node& to = *step.to;
    if (type.shape == Shape::decimal) {
      const std::string bytes = decimal_to_bytes(convert_decimal(load<Int128>(source), *step.from, to), to);
      return to.type == Type::fixed ? out_.raw(bytes) : out_.sized(bytes);
    }
    if (type.shape == Shape::uuid && to.type != Type::fixed) {
      const auto text = uuid_to_text(*static_cast<const Uuid*>(source));
      return out_.sized({text.data(), text.size()});
    }
    std::string_view bytes(static_cast<const char*>(source), type.size);
    if (type.shape == Shape::string) bytes = *static_cast<const std::string*>(source);
    if (type.shape == Shape::bytes) {
      const Elements elements = type.elements(source);
      bytes = {static_cast<const char*>(elements.first), elements.count};
    }
    write_bytes(out_, bytes, *step.from, to);
  }

  void write_symbol(const Step& step, const void* source) {
    const std::int64_t value = load_integer(source, *step.type);
    const std::span pairs(step.symbols, step.count);
    // Enumerators mostly count from 0.
    const bool is_in_place = static_cast<std::uint64_t>(value) < pairs.size() && pairs[value].member == value;
    const auto pair =
        is_in_place ? pairs.begin() + value : std::ranges::lower_bound(pairs, value, {}, &SymbolPair::member);
    if (pair == pairs.end() || pair->member != value || !pair->is_known) {
      fail(fmt::format("is none of the symbols of {}", step.to->full_name));
    }
    out_.integer(pair->wire);
  }

  [[gnu::noinline]] void write_container(const Step& step, const void* source) {
    budget_.descend();
    const BoundType& type = *step.type;
    const Elements elements = type.elements(source);
    if (elements.count > 0) out_.count(elements.count);
    if (step.op == Op::map) {
      budget_.take(elements.count, step.memory + Budget::entry_memory);
      Entries entries(*this, *step.next);
      type.write_entries(source, entries);
    } else {
      budget_.take_elements(elements.count, step.memory, step.to->element->is_empty);
      const auto* const first = static_cast<const std::byte*>(elements.first);
      std::size_t index = 0;
      try {
        for (; index < elements.count; ++index) {
          const bool bit = type.get_bit && type.get_bit(source, index);
          run(step.next, 1, type.get_bit ? static_cast<const void*>(&bit) : first + index * step.memory);
        }
      } catch (Failure& failure) {
        failure.in_element(index);
        throw;
      }
    }
    out_.count(0);
    budget_.ascend();
  }

  Budget budget_;
  Output out_;
};

}  // namespace

Result<void> write(const Plan& plan, const void* value, std::string& out) {
  const std::size_t size = out.size();
  try {
    Writing writing(plan, out);
    writing.run(&plan.root, 1, value);
    writing.finish();
    return {};
  } catch (const Failure& failure) {
    out.resize(size);
    return Error(ErrorCode::serialization_failed, failure.explain());
  }
}

}  // namespace weir::avro::detail
