#include "client/src/config/setting.hpp"

#include <charconv>
#include <memory>
#include <span>

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "client/src/config/text.hpp"
#include "protocol/src/topic_name.hpp"

namespace weir::client {
namespace {

// The protocol gives a string a 16-bit length.
constexpr std::size_t max_text_length = std::numeric_limits<std::int16_t>::max();

std::string describe_range(std::int64_t min, std::int64_t max) {
  return max == unlimited ? fmt::format("an integer from {} up", min)
                          : fmt::format("an integer from {} to {}", min, max);
}

std::string describe_options(std::span<const std::string_view> names) {
  if (names.size() == 1) return std::string(names.front());
  return fmt::format("{} or {}", fmt::join(names.first(names.size() - 1), ", "), names.back());
}

std::optional<std::size_t> index_of(std::span<const std::string_view> names, std::string_view value) {
  const auto found = std::ranges::find_if(names, [&](std::string_view name) { return same_word(name, value); });
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

template <class Integer>
bool parse_integer(std::string_view digits, Integer& out) {
  if (digits.size() > 1 && digits[0] == '+' && digits[1] != '-') digits.remove_prefix(1);
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), out);
  return error == std::errc{} && end == digits.data() + digits.size();
}

template <class Integer>
Setting integer_setting(Integer& member, std::int64_t min) {
  return {.allowed = describe_range(min, std::numeric_limits<Integer>::max()),
          .parse = [&member](std::string_view value) { return parse_integer(value, member); },
          .show = [&member] { return std::to_string(member); },
          .is_valid = [&member, min] { return member >= min; }};
}

std::string describe_identifier() {
  return fmt::format("1 to {} ASCII letters, digits, dots, underscores and hyphens", protocol::max_topic_name_length);
}

}  // namespace

Setting integer(std::int16_t& member, std::int64_t min) { return integer_setting(member, min); }
Setting integer(std::int32_t& member, std::int64_t min) { return integer_setting(member, min); }
Setting integer(std::int64_t& member, std::int64_t min) { return integer_setting(member, min); }

Setting duration(std::chrono::milliseconds& member, std::int64_t min, std::int64_t max) {
  const auto parse = [&member](std::string_view value) {
    std::int64_t count = 0;
    if (!parse_integer(value, count)) return false;
    // Java's configs say "for ever" with the largest integer, which would overflow a clock.
    member = std::min<std::chrono::milliseconds>(std::chrono::milliseconds{count}, std::chrono::years{100});
    return true;
  };
  return {.allowed = describe_range(min, max),
          .parse = parse,
          .show = [&member] { return std::to_string(member.count()); },
          .is_valid = [&member, min, max] { return min <= member.count() && member.count() <= max; }};
}

Setting fractional_duration(std::chrono::milliseconds& member) {
  Setting setting = duration(member, 0);
  setting.allowed = fmt::format("a number from 0 to {}", int32_max);
  setting.parse = [&member, parse = std::move(setting.parse)](std::string_view value) {
    const std::size_t point = value.find('.');
    if (point == std::string_view::npos) return parse(value);
    const std::string_view fraction = value.substr(point + 1);
    if (value.starts_with('-') || !std::ranges::all_of(fraction, absl::ascii_isdigit)) return false;
    if (!parse(point == 0 && !fraction.empty() ? "0" : value.substr(0, point))) return false;
    if (fraction.find_first_not_of('0') != std::string_view::npos) ++member;
    return true;
  };
  return setting;
}

Setting kibibytes(std::int64_t& member) {
  return integer_action(1, int32_max, [&member](std::int32_t count) { member = std::int64_t{count} << 10; });
}

Setting flag(bool& member) { return with_boolean_aliases(choice(member, {{"true", true}, {"false", false}})); }

Setting flag(std::optional<bool>& member) {
  Setting setting = choice(member, {{"true", true}, {"false", false}, {"", std::nullopt}});
  setting.allowed = "true or false";
  return with_boolean_aliases(std::move(setting));
}

Setting text(std::string& member) {
  const auto parse = [&member](std::string_view value) {
    member = value;
    return true;
  };
  return {.allowed = fmt::format("text of up to {} bytes", max_text_length),
          .parse = parse,
          .show = [&member] { return member; },
          .is_valid = [&member] { return member.size() <= max_text_length; }};
}

Setting identifier(std::string& member) {
  Setting setting = text(member);
  setting.allowed = describe_identifier();
  setting.is_valid = [&member] { return protocol::is_topic_name(member); };
  return setting;
}

Setting identifier(std::optional<std::string>& member) {
  const auto parse = [&member](std::string_view value) {
    member = value.empty() ? std::nullopt : std::optional<std::string>(value);
    return true;
  };
  return {.allowed = describe_identifier(),
          .parse = parse,
          .show = [&member] { return member.value_or(""); },
          .is_valid = [&member] { return !member || protocol::is_topic_name(*member); }};
}

Setting only(std::vector<std::string_view> values, std::string_view reason) {
  return {.allowed = fmt::format("{}, as {}", values.front().empty() ? "unset" : values.front(), reason),
          .parse = [values](std::string_view value) { return index_of(values, value).has_value(); },
          .show = [values] { return std::string(values.front()); }};
}

Setting integer_action(std::int32_t min, std::int32_t max, std::function<void(std::int32_t)> apply) {
  const auto parse = [min, max, act = std::move(apply)](std::string_view value) {
    std::int32_t number = 0;
    if (!parse_integer(value, number) || number < min || number > max) return false;
    act(number);
    return true;
  };
  return {.allowed = describe_range(min, max), .parse = parse, .show = [] { return std::string(); }};
}

Setting with_aliases(Setting setting, std::vector<std::pair<std::string_view, std::string_view>> aliases) {
  setting.parse = [parse = std::move(setting.parse), aliases = std::move(aliases)](std::string_view value) {
    for (const auto& [alias, meaning] : aliases) {
      if (same_word(alias, value)) return parse(meaning);
    }
    return parse(value);
  };
  return setting;
}

Setting with_boolean_aliases(Setting setting) {
  return with_aliases(std::move(setting), {{"1", "true"}, {"t", "true"}, {"0", "false"}, {"f", "false"}});
}

Setting with_objection(Setting setting, std::function<std::string_view(std::string_view value)> objection) {
  const auto reason = std::make_shared<std::string>();
  setting.parse = [reason, parse = std::move(setting.parse), objection = std::move(objection)](std::string_view value) {
    *reason = objection(value);
    return parse(value) && reason->empty();
  };
  setting.explain = [reason] { return *reason; };
  return setting;
}

Setting named_choice(std::vector<std::string_view> names, std::function<std::size_t()> get,
                     std::function<void(std::size_t)> set) {
  const auto parse = [names, set = std::move(set)](std::string_view value) {
    const auto index = index_of(names, value);
    if (index) set(*index);
    return index.has_value();
  };
  return {.allowed = describe_options(names),
          .parse = parse,
          .show = [names, get] { return std::string(get() < names.size() ? names[get()] : "out of range"); },
          .is_valid = [count = names.size(), get] { return get() < count; }};
}

}  // namespace weir::client
