#include "avro/src/generic/json_reader.hpp"

#include <algorithm>
#include <charconv>

#include <absl/strings/charconv.h>
#include <fmt/core.h>

#include <weir/avro/json.hpp>

#include "avro/src/codec/wire.hpp"

namespace weir::avro {
namespace detail {
namespace {

/// What it costs to throw through one level.
constexpr std::size_t work_of_unwinding = 256;

bool names_a_real(const Json& json) {
  return json.text == "NaN" || json.text == "Infinity" || json.text == "-Infinity";
}

/// A quick look at the kind of `json`.
bool might_be(const Node& type, const Json& json) {
  switch (json.kind) {
    case Json::Kind::null:
      return type.type == Type::null;
    case Json::Kind::boolean:
      return type.type == Type::boolean;
    case Json::Kind::integer:
      return type.is_integer() || type.is_real();
    case Json::Kind::real:
      return type.is_real();
    case Json::Kind::string:
      return type.type == Type::string || type.type == Type::bytes || type.type == Type::fixed ||
             type.type == Type::enumeration || (type.is_real() && names_a_real(json));
    case Json::Kind::array:
      return type.type == Type::array;
    case Json::Kind::object:
      break;
  }
  return type.type == Type::record || type.type == Type::map;
}

/// The branch that `{"name": value}` names. kcat leaves the namespace out.
std::optional<std::size_t> tagged_branch(const Node& type, const Json& json) {
  if (json.kind != Json::Kind::object || json.items.size() != 1) return std::nullopt;
  const std::string& tag = json.items[0].key;
  if (const auto position = type.position_of(tag)) return position;
  const auto has_tag = [&](const Node* branch) { return branch->name() == tag; };
  if (std::ranges::count_if(type.branches, has_tag) != 1) return std::nullopt;
  return std::ranges::find_if(type.branches, has_tag) - type.branches.begin();
}

/// It appends to the string itself, since it takes back what a branch wrote in vain.
class JsonEncoder {
 public:
  JsonEncoder(JsonDialect dialect, std::size_t& work) : dialect_(dialect), work_(work) {}

  void encode(const Node& type, const Json& json, int depth) {
    spend(1 + json.text.size() + json.key.size());
    if (type.type == Type::union_of) return encode_union(type, json, depth);
    if (!might_be(type, json)) fail(fmt::format("must be {}", describe(type)));
    if (json.kind != Json::Kind::array && json.kind != Json::Kind::object) return encode_scalar(type, json);
    if (depth == max_depth) fail_depth();
    if (type.type == Type::record) return encode_record(type, json, depth + 1);
    encode_container(type, json, depth + 1);
  }

  std::string bytes;

 private:
  void spend(std::size_t work) {
    if (work > work_) {
      work_ = 0;
      fail_finally("stands for too large a value, or leaves too many branches of unions to try");
    }
    work_ -= work;
  }

  template <class Put>
  void put(Put write) {
    Output out(bytes, SIZE_MAX);
    write(out);
    out.flush();
  }

  void put_count(std::size_t count) {
    put([&](Output& out) { out.count(count); });
  }

  template <class Real>
  void encode_real(const Node& type, const Json& json) {
    Real real = 0;
    const auto parsed = absl::from_chars(json.text.data(), json.text.data() + json.text.size(), real);
    if (parsed.ec != std::errc() && std::abs(real) > 1) fail(fmt::format("does not fit a {}", type.full_name));
    put([&](Output& out) { out.real(real); });
  }

  static std::string code_points_of(std::string_view text) {
    std::string points;
    for (std::size_t index = 0; index < text.size(); ++index) {
      const auto lead = static_cast<std::uint8_t>(text[index]);
      if (lead > 0xc3) fail("stands for bytes, so its characters must be from U+0000 to U+00FF");
      points += static_cast<char>(lead < 0x80 ? lead : lead << 6 | (text[++index] & 0x3f));
    }
    return points;
  }

  void encode_scalar(const Node& type, const Json& json) {
    if (type.type == Type::boolean) {
      bytes += static_cast<char>(json.text == "true");
    } else if (type.is_integer()) {
      std::int64_t value = 0;
      const bool fits = std::from_chars(json.text.data(), json.text.data() + json.text.size(), value).ec == std::errc();
      if (!fits || (type.type == Type::int32 && value != static_cast<std::int32_t>(value))) {
        fail(type.type == Type::int32 ? "does not fit an int" : "does not fit a long");
      }
      put([&](Output& out) { out.integer(value); });
    } else if (type.type == Type::float32) {
      encode_real<float>(type, json);
    } else if (type.type == Type::float64) {
      encode_real<double>(type, json);
    } else if (type.type == Type::enumeration) {
      const auto position = type.position_of(json.text);
      if (!position) fail(fmt::format("is none of the symbols of {}", type.full_name));
      put_count(*position);
    } else if (type.type != Type::null) {
      const std::string content = type.type == Type::string ? json.text : code_points_of(json.text);
      if (type.type != Type::fixed) put_count(content.size());
      if (type.type == Type::fixed && content.size() != type.size) fail(fmt::format("must be {}", describe(type)));
      bytes += content;
    }
  }

  void encode_record(const Node& type, const Json& json, int depth) {
    spend(type.fields.size() + json.items.size());
    std::vector<const Json*> given(type.fields.size());
    for (const Json& member : json.items) {
      spend(member.key.size());
      if (const auto position = type.position_of(member.key)) {
        given[*position] = &member;
      } else if (dialect_ == JsonDialect::data) {
        fail(fmt::format("has a member that is no field of {}: number {}", type.full_name,
                         &member - json.items.data() + 1));
      }
    }
    for (std::size_t index = 0; index < given.size(); ++index) {
      const FieldNode& field = type.fields[index];
      try {
        if (given[index]) {
          encode(*field.type, *given[index], depth);
        } else if (dialect_ == JsonDialect::default_value && field.default_json) {
          // Its own bytes may not be known yet.
          encode(*field.type, *field.default_json, depth);
        } else {
          if (!field.default_bytes) fail("is missing, and has no default");
          spend(field.default_bytes->size());
          bytes += *field.default_bytes;
        }
      } catch (Failure& failure) {
        failure.in_field(field.name);
        note_unwinding();
        throw;
      }
    }
  }

  void encode_container(const Node& type, const Json& json, int depth) {
    const bool is_map = type.type == Type::map;
    spend(json.items.size());
    std::vector<const Json*> items;
    items.reserve(json.items.size());
    for (const Json& item : json.items) items.push_back(&item);
    if (is_map) std::ranges::sort(items, {}, &Json::key);
    if (!items.empty()) put_count(items.size());
    for (std::size_t index = 0; index < items.size(); ++index) {
      if (is_map) put([&](Output& out) { out.sized(items[index]->key); });
      try {
        encode(*type.element, *items[index], depth);
      } catch (Failure& failure) {
        is_map ? failure.in_entry() : failure.in_element(index);
        note_unwinding();
        throw;
      }
    }
    put_count(0);
  }

  void note_unwinding() { work_ -= std::min(work_, work_of_unwinding); }

  void encode_branch(const Node& type, std::size_t index, const Json& json, int depth) {
    put_count(index);
    encode(*type.branches[index], json, depth);
  }

  /// Leaves no bytes behind if the branch does not take the value, and keeps the first reason in `failure`.
  bool try_branch(const Node& type, std::size_t index, const Json& json, int depth, std::optional<Failure>& failure) {
    const std::size_t size = bytes.size();
    try {
      encode_branch(type, index, json, depth);
      return true;
    } catch (const Failure& caught) {
      if (caught.is_final) throw;
      if (!failure) failure = caught;
      note_unwinding();
      bytes.resize(size);
      return false;
    }
  }

  void encode_union(const Node& type, const Json& json, int depth) {
    spend(type.branches.size() / 4);
    std::optional<Failure> failure;
    const auto tagged = dialect_ == JsonDialect::data ? tagged_branch(type, json) : std::nullopt;
    if (tagged && try_branch(type, *tagged, json.items[0], depth, failure)) return;

    const std::size_t start = bytes.size();
    std::optional<std::size_t> taken;
    std::size_t tried = 0;
    for (std::size_t index = 0; index < type.branches.size(); ++index) {
      if (!might_be(*type.branches[index], json)) continue;
      ++tried;
      if (!try_branch(type, index, json, depth, failure)) continue;
      if (dialect_ == JsonDialect::default_value) return;
      if (taken) {
        bytes.resize(start);
        const std::string& first = type.branches[*taken]->full_name;
        fail_finally(fmt::format(R"(could be {0} or {1}: say which, as in {{"{0}": ...}})", first,
                                 type.branches[index]->full_name));
      }
      taken = index;
    }
    if (taken) return;
    if (failure && (tagged || tried == 1)) throw Failure(std::move(*failure));
    fail(fmt::format("fits no branch of {}", describe(type)));
  }

  JsonDialect dialect_;
  std::size_t& work_;
};

}  // namespace

std::string encode_json(const Node& type, const Json& json, JsonDialect dialect, std::size_t& work) {
  JsonEncoder encoder(dialect, work);
  encoder.encode(type, json, 0);
  return std::move(encoder.bytes);
}

}  // namespace detail

Result<std::string> json_to_binary(const Schema& schema, std::string_view json, Limits limits) try {
  if (json.size() > limits.memory) detail::fail_size(limits.memory);
  const Result<detail::Json> tree = detail::parse_json(json, limits.memory);
  if (!tree) return Error(ErrorCode::serialization_failed, tree.error().cause());
  // Enough for defaults and for trying branches, but not for a search that grows faster than the text.
  std::size_t work = std::min(limits.memory, (std::size_t{8} << 20) + 1024 * json.size());
  std::string bytes = encode_json(detail::Access::node(schema), *tree, detail::JsonDialect::data, work);
  if (bytes.size() > limits.bytes) detail::fail_size(limits.bytes);
  return bytes;
} catch (const detail::Failure& failure) {
  return Error(ErrorCode::serialization_failed, failure.explain("the JSON value"));
}

Result<Value> from_json(const Schema& schema, std::string_view json) {
  const Result<std::string> bytes = json_to_binary(schema, json);
  if (!bytes) return bytes.error();
  const Result<Reader<Value>> reader = Reader<Value>::create(schema);
  if (!reader) return reader.error();
  Value value;
  if (const Result<void> read = reader->read(*bytes, value); !read) return read.error();
  return value;
}

}  // namespace weir::avro
