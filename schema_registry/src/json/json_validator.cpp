#include <algorithm>
#include <cmath>
#include <deque>
#include <regex>
#include <set>
#include <unordered_map>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/constraint_builder.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validation_results.hpp>
#include <valijson/validation_visitor.hpp>

#include <weir/schema_registry/json_validator.hpp>

#include "schema_registry/src/errors.hpp"
#include "schema_registry/src/json/checks.hpp"
#include "schema_registry/src/json/documents.hpp"

namespace weir::schema_registry {
namespace {

using valijson::ValidationResults;
using valijson::adapters::Adapter;
using valijson::adapters::NlohmannJsonAdapter;
using Path = std::vector<std::string>;
using Parts = std::deque<valijson::Schema>;

constexpr std::size_t base_references = 100'000;
constexpr std::size_t references_per_byte = 100;
// valijson keeps every error with its whole path, which takes far more memory than the text does.
constexpr std::size_t largest_explained = std::size_t{64} << 10;

/// What one validation may still use. References can go in circles, or double the work at each step.
struct Budget {
  std::size_t depth = 1024;
  std::size_t references = 0;
};

/// valijson hands a constraint nothing of the caller's.
thread_local Budget validation_budget;

bool fits(const valijson::Schema& part, const NlohmannJsonAdapter& value, const Path& path, ValidationResults* errors) {
  std::unordered_map<std::string, std::regex> no_patterns;
  return valijson::ValidationVisitor<NlohmannJsonAdapter>(value, path, true, errors, no_patterns).validateSchema(part);
}

/// The same text for equal values, such as 1 and 1.0.
void append_canonical(const Adapter& value, std::string& out) {
  const auto append_string = [&out](const std::string& text) { out += fmt::format("{}\"{}", text.size(), text); };
  if (value.isArray()) {
    out += '[';
    value.applyToArray([&](const Adapter& element) {
      append_canonical(element, out);
      return true;
    });
  } else if (value.isObject()) {
    out += '{';
    value.applyToObject([&](const std::string& name, const Adapter& member) {
      append_string(name);
      append_canonical(member, out);
      return true;
    });
  } else if (value.isString()) {
    append_string(value.getString());
  } else if (value.isNumber()) {
    out += value.isInteger() ? std::to_string(value.getInteger()) : fmt::format("{:.19g}", value.getNumber() + 0.0);
  } else {
    out += value.isNull() ? 'n' : value.getBool() ? 't' : 'f';
  }
  out += ';';
}

bool has_unique_items(const Adapter& array) {
  std::set<std::string> seen;
  return array.applyToArray([&](const Adapter& element) {
    std::string canonical;
    append_canonical(element, canonical);
    return seen.insert(std::move(canonical)).second;
  });
}

class OwnConstraint final : public valijson::constraints::PolyConstraint {
 public:
  OwnConstraint(const OwnCheck& check, const Parts& parts) : check_(check), parts_(parts) {}

  bool validate(const Adapter& value, const Path& path, ValidationResults* errors) const override {
    if (const auto* part = dynamic_cast<const NlohmannJsonAdapter*>(&value)) return validate_json(*part, path, errors);
    // For `propertyNames`, a name comes in an adapter of another kind.
    const nlohmann::json name = value.asString();
    return validate_json(NlohmannJsonAdapter(name), path, errors);
  }

 private:
  Constraint* cloneInto(void* memory) const override { return new (memory) OwnConstraint(*this); }
  std::size_t sizeOf() const override { return sizeof(OwnConstraint); }

  bool validate_json(const NlohmannJsonAdapter& value, const Path& path, ValidationResults* errors) const {
    const auto fail = [&](const char* description) {
      if (errors != nullptr) errors->pushError(path, description);
      return false;
    };
    if (check_.wants_whole_number && value.isDouble() && std::trunc(value.getDouble()) != value.getDouble()) {
      return fail("Number should be an integer.");
    }
    if (check_.pattern && value.isString() && !RE2::PartialMatch(value.getString(), *check_.pattern)) {
      return fail("String should match the 'pattern' constraint.");
    }
    if (check_.wants_unique_items && value.isArray() && !has_unique_items(value)) {
      return fail("Array should have unique items.");
    }
    if (!check_.pattern_properties.empty() && value.isObject()) {
      for (const auto& [name, member] : value.getObject()) {
        if (!validate_member(name, member, path, errors)) return false;
      }
    }
    return !check_.referred_part || enter(*check_.referred_part, value, path, errors);
  }

  bool validate_member(const std::string& name, const NlohmannJsonAdapter& member, Path path,
                       ValidationResults* errors) const {
    path.push_back("[" + name + "]");
    bool is_known = std::ranges::binary_search(check_.named_properties, name);
    for (const auto& [pattern, part] : check_.pattern_properties) {
      if (!RE2::PartialMatch(name, *pattern)) continue;
      if (!enter(part, member, path, errors)) return false;
      is_known = true;
    }
    return is_known || !check_.additional_part || enter(*check_.additional_part, member, path, errors);
  }

  bool enter(std::size_t part, const NlohmannJsonAdapter& value, const Path& path, ValidationResults* errors) const {
    Budget& budget = validation_budget;
    if (budget.references == 0 || budget.depth < check_.depth) {
      throw Exception(bad_record("it cannot be validated: the schema's references go too deep or branch too often"));
    }
    --budget.references;
    budget.depth -= check_.depth;
    const absl::Cleanup leave = [&] { budget.depth += check_.depth; };
    return fits(parts_[part], value, path, errors);
  }

  const OwnCheck& check_;
  const Parts& parts_;
};

class OwnConstraintBuilder final : public valijson::ConstraintBuilder {
 public:
  OwnConstraintBuilder(const std::vector<OwnCheck>& checks, const Parts& parts) : checks_(checks), parts_(parts) {}

  valijson::constraints::Constraint* make(const Adapter& index) const override {
    return new OwnConstraint(checks_.at(static_cast<std::size_t>(index.getInteger())), parts_);
  }

 private:
  const std::vector<OwnCheck>& checks_;
  const Parts& parts_;
};

/// Of the alternatives that have failed, the one that got furthest is most likely the one that was meant.
std::string explain_misfit(const valijson::Schema& schema, const NlohmannJsonAdapter& value) {
  ValidationResults errors;
  try {
    validation_budget = {.references = base_references};
    fits(schema, value, {"$"}, &errors);
  } catch (const Exception&) {
    return {};
  }
  const auto deepest = std::max_element(
      errors.begin(), errors.end(), [](const auto& a, const auto& b) { return a.context.size() < b.context.size(); });
  if (deepest == errors.end()) return {};
  return fmt::format(" at {:.300}: {:.300}", absl::StrJoin(deepest->context, ""), deepest->description);
}

}  // namespace

struct JsonValidator::Compiled {
  std::vector<OwnCheck> checks;
  Parts parts;
};

Result<JsonValidator> JsonValidator::compile(const ResolvedSchema& schema) {
  try {
    RewrittenSchema rewritten = rewrite_for_valijson(schema);
    const auto compiled = std::make_shared<Compiled>();
    compiled->checks = std::move(rewritten.checks);
    valijson::SchemaParser parser(valijson::SchemaParser::kDraft7);
    // The parser owns it.
    parser.addConstraintBuilder(check_keyword, new OwnConstraintBuilder(compiled->checks, compiled->parts));
    for (const nlohmann::json& part : rewritten.parts) {
      parser.populateSchema(NlohmannJsonAdapter(part), compiled->parts.emplace_back());
    }
    return JsonValidator(compiled);
  } catch (const Exception& refused) {
    return refused.error();
  } catch (const std::exception& problem) {
    return refusal(fmt::format("it is not a valid JSON schema: {:.300}", problem.what()));
  }
}

Result<void> JsonValidator::validate(std::string_view text) const {
  const std::optional<nlohmann::json> document = parse_shallow(text);
  if (!document) return bad_record(fmt::format("it {}", not_shallow_json));
  const NlohmannJsonAdapter value(*document);
  try {
    validation_budget = {.references = base_references + references_per_byte * text.size()};
    if (fits(compiled_->parts.front(), value, {"$"}, nullptr)) return {};
    const std::string place = text.size() <= largest_explained ? explain_misfit(compiled_->parts.front(), value) : "";
    return bad_record("it does not match its JSON schema" + place);
  } catch (const Exception& stopped) {
    return stopped.error();
  } catch (const std::runtime_error& problem) {
    return bad_record(fmt::format("it cannot be validated: {:.300}", problem.what()));
  }
}

}  // namespace weir::schema_registry
