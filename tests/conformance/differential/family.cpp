#include "tests/conformance/differential/family.hpp"

#include <charconv>
#include <utility>

namespace weir::differential {
namespace {

std::vector<Scenario>& registry() {
  static std::vector<Scenario> scenarios;
  return scenarios;
}

}  // namespace

// SplitMix64.
std::int64_t Random::between(std::int64_t low, std::int64_t high) {
  std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return low + static_cast<std::int64_t>((bits ^ bits >> 31) % static_cast<std::uint64_t>(high - low + 1));
}

Family::Family(const std::string& name, std::vector<Scenario> scenarios) {
  for (Scenario& scenario : scenarios) {
    scenario.name.insert(0, name + "/");
    registry().push_back(std::move(scenario));
  }
}

const std::vector<Scenario>& all_scenarios() { return registry(); }

std::string show(const Text& text) { return text.value_or("null"); }

std::string initial(const Text& text) { return text.value_or("").substr(0, 1); }

std::int64_t number(const Text& text) {
  std::int64_t result = 0;
  if (text && !text->empty()) std::from_chars(text->data() + 1, text->data() + text->size(), result);
  return result;
}

}  // namespace weir::differential
