#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include <weir/schema_registry/client.hpp>

#include "schema_registry/src/client/rest.hpp"
#include "schema_registry/src/errors.hpp"

namespace weir::schema_registry {
namespace {

constexpr std::size_t max_dependencies = 1000;
constexpr std::size_t max_reference_depth = 100;
constexpr std::size_t max_dependency_bytes = std::size_t{64} << 20;

class Resolver {
 public:
  Resolver(const Client& registry, const Wait& wait) : registry_(registry), deadline_(wait) {}

  Result<void> add_dependencies_of(const Schema& schema) {
    for (const Reference& reference : schema.references) {
      if (auto added = add(reference); !added) return added;
    }
    return {};
  }

  std::vector<ResolvedSchema::Dependency> take() { return std::move(dependencies_); }

 private:
  Result<void> add(const Reference& reference) {
    const auto problem = [&](std::string_view what) {
      return refusal(fmt::format("the reference {:.300} to version {} of {:.300} {}", reference.name, reference.version,
                                 reference.subject, what));
    };
    const std::pair version(reference.subject, reference.version);
    if (std::ranges::count(path_, version) > 0) return problem("is part of a cycle");
    if (!seen_.emplace(reference.name, reference.subject, reference.version).second) return {};
    if (path_.size() == max_reference_depth) return problem(fmt::format("is more than {} deep", max_reference_depth));
    if (seen_.size() > max_dependencies) return problem(fmt::format("is one of more than {}", max_dependencies));

    auto found = registry_.version(reference.subject, reference.version, deadline_.rest());
    if (!found) return found.error();
    if (!*found) return problem("leads nowhere");
    Schema& schema = (*found)->schema;
    bytes_ += schema.text.size();
    for (const Reference& next : schema.references) bytes_ += sizeof next + next.name.size() + next.subject.size();
    if (bytes_ > max_dependency_bytes) return problem("brings the schemas to more than 64 MiB");

    path_.push_back(version);
    if (auto added = add_dependencies_of(schema); !added) return added;
    path_.pop_back();
    dependencies_.push_back({reference.name, std::move(schema.text)});
    return {};
  }

  const Client& registry_;
  Deadline deadline_;
  std::vector<std::pair<std::string, std::int32_t>> path_;
  std::set<std::tuple<std::string, std::string, std::int32_t>> seen_;
  std::size_t bytes_ = 0;
  std::vector<ResolvedSchema::Dependency> dependencies_;
};

}  // namespace

Result<ResolvedSchema> Client::resolve(const Schema& schema, const Wait& wait) const {
  Resolver resolver(*this, wait);
  if (auto added = resolver.add_dependencies_of(schema); !added) return added.error();
  return ResolvedSchema{schema, resolver.take()};
}

}  // namespace weir::schema_registry
