#include "schema_registry/src/client/mock.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include <weir/schema_registry/client.hpp>

#include "protocol/src/big_endian.hpp"
#include "schema_registry/src/client/messages.hpp"

namespace weir::schema_registry {
namespace {

constexpr int invalid_schema = 42201;
constexpr int invalid_level = 42203;
constexpr int subject_not_softly_deleted = 40405;
constexpr int version_not_softly_deleted = 40407;
constexpr int no_such_resource = 40400;

http::Response found(const Json& body) { return {200, body.dump(-1, ' ', false, Json::error_handler_t::replace)}; }

http::Response failure(int code, std::string_view message) {
  return {code / 100, found({{"error_code", code}, {"message", message}}).body};
}

class Mock {
 public:
  http::Response answer(const Call& call) {
    const std::lock_guard lock(mutex_);
    const auto& path = call.path;
    const auto is = [&](std::string_view method, std::initializer_list<std::string_view> pattern) {
      return call.method == method &&
             std::ranges::equal(pattern, path, [](auto want, const auto& part) { return want == "*" || want == part; });
    };
    const bool is_permanent = call.query.find("permanent=true") != std::string::npos;
    const bool with_deleted = call.query.find("deleted=true") != std::string::npos;
    if (is("GET", {"schemas", "ids", "*"}) || is("GET", {"schemas", "guids", "*"})) return by_id(path[2]);
    if (is("GET", {"subjects"})) return subjects();
    if (is("POST", {"subjects", "*"})) return look_up(path[1], schema_in(call));
    if (is("DELETE", {"subjects", "*"})) return delete_subject(path[1], is_permanent);
    if (is("GET", {"subjects", "*", "versions"})) return versions(path[1]);
    if (is("POST", {"subjects", "*", "versions"})) return add(path[1], schema_in(call));
    if (is("GET", {"subjects", "*", "versions", "*"})) return by_version(path[1], path[3], with_deleted);
    if (is("DELETE", {"subjects", "*", "versions", "*"})) return delete_version(path[1], path[3], is_permanent);
    if (is("GET", {"config"}) || is("GET", {"config", "*"})) return found({{"compatibilityLevel", "NONE"}});
    if (is("PUT", {"config"}) || is("PUT", {"config", "*"})) return set_level(Json::parse(call.body));
    // That is what the level NONE means.
    if (is("POST", {"compatibility", "subjects", "*", "versions", "*"})) return found({{"is_compatible", true}});
    return failure(no_such_resource, "a mock registry has no /" + absl::StrJoin(path, "/"));
  }

 private:
  enum class Life : std::uint8_t { live, softly_deleted, gone };

  struct Version {
    std::int32_t number;
    std::int32_t id;
    Life life = Life::live;
  };

  static Schema schema_in(const Call& call) {
    RegisteredSchema given;
    read_message(Json::parse(call.body), given);
    return given.schema;
  }

  static http::Response set_level(const Json& body) {
    if (compatibility_from(body.at("compatibility")) == Compatibility::none) return found(body);
    return failure(invalid_level, "a mock registry does not check compatibility, so its level is always NONE");
  }

  /// The same on every run, so that a test's bytes are.
  static Uuid guid_of(std::int32_t id) {
    Uuid guid{{'m', 'o', 'c', 'k', 0, 0, 0x40, 0, 0x80}};
    protocol::store_big_endian(reinterpret_cast<char*>(guid.bytes.data()) + 12, id);
    return guid;
  }

  std::vector<Version*> versions_of(const std::string& subject, bool with_deleted = false) {
    std::vector<Version*> versions;
    const auto known = subjects_.find(subject);
    if (known == subjects_.end()) return versions;
    for (Version& version : known->second) {
      if (version.life == Life::live || (with_deleted && version.life != Life::gone)) versions.push_back(&version);
    }
    return versions;
  }

  Version* find(const std::string& subject, const std::string& name, bool with_deleted) {
    const bool wants_latest = name == "latest" || name == "-1";
    const auto versions = versions_of(subject, with_deleted && !wants_latest);
    if (wants_latest && !versions.empty()) return versions.back();
    const auto version = std::ranges::find(versions, name, [](Version* each) { return std::to_string(each->number); });
    return version == versions.end() ? nullptr : *version;
  }

  http::Response missing(const std::string& subject, int code) {
    if (versions_of(subject).empty()) return failure(subject_not_found, "there is no subject " + subject);
    return failure(code, code == version_not_found ? "there is no such version" : "there is no such schema");
  }

  http::Response show(const std::string& subject, const Version& version) const {
    const Schema& schema = schemas_[version.id - 1];
    return found(to_message(RegisteredSchema{schema, version.id, guid_of(version.id), subject, version.number}));
  }

  http::Response by_id(const std::string& name) const {
    for (const auto& [subject, versions] : subjects_) {
      for (const Version& version : versions) {
        const bool is_meant = std::to_string(version.id) == name || guid_text(guid_of(version.id)) == name;
        if (is_meant && version.life != Life::gone) return show(subject, version);
      }
    }
    return failure(schema_not_found, "there is no such schema");
  }

  http::Response by_version(const std::string& subject, const std::string& name, bool with_deleted) {
    const Version* version = find(subject, name, with_deleted);
    return version != nullptr ? show(subject, *version) : missing(subject, version_not_found);
  }

  http::Response subjects() {
    Json names = Json::array();
    for (const auto& [name, versions] : subjects_) {
      if (!versions_of(name).empty()) names.push_back(name);
    }
    return found(names);
  }

  http::Response versions(const std::string& subject) {
    Json numbers;
    for (const Version* version : versions_of(subject)) numbers.push_back(version->number);
    return numbers.empty() ? missing(subject, version_not_found) : found(numbers);
  }

  http::Response look_up(const std::string& subject, const Schema& schema) {
    for (const Version* version : versions_of(subject)) {
      if (schemas_[version->id - 1] == schema) return show(subject, *version);
    }
    return missing(subject, schema_not_found);
  }

  http::Response add(const std::string& subject, const Schema& schema) {
    if (http::Response known = look_up(subject, schema); known.is_success()) return known;
    if (schema.text.empty() || (schema.type != SchemaType::protobuf && !Json::accept(schema.text))) {
      return failure(invalid_schema, "the schema is empty or not JSON");
    }
    for (const Reference& reference : schema.references) {
      if (find(reference.subject, std::to_string(reference.version), true) == nullptr) {
        return failure(invalid_schema, "the reference " + reference.name + " leads nowhere");
      }
    }
    const auto index = static_cast<std::size_t>(std::ranges::find(schemas_, schema) - schemas_.begin());
    if (index == schemas_.size()) schemas_.push_back(schema);
    std::vector<Version>& versions = subjects_[subject];
    versions.push_back({static_cast<std::int32_t>(versions.size() + 1), static_cast<std::int32_t>(index + 1)});
    return show(subject, versions.back());
  }

  http::Response delete_subject(const std::string& subject, bool is_permanent) {
    if (is_permanent && !versions_of(subject).empty()) {
      return failure(subject_not_softly_deleted, "the subject must be deleted softly first");
    }
    Json numbers;
    for (Version* version : versions_of(subject, is_permanent)) {
      version->life = is_permanent ? Life::gone : Life::softly_deleted;
      numbers.push_back(version->number);
    }
    return numbers.empty() ? missing(subject, version_not_found) : found(numbers);
  }

  http::Response delete_version(const std::string& subject, const std::string& name, bool is_permanent) {
    Version* version = find(subject, name, is_permanent);
    if (version == nullptr) return missing(subject, version_not_found);
    if (is_permanent && version->life == Life::live) {
      return failure(version_not_softly_deleted, "the version must be deleted softly first");
    }
    version->life = is_permanent ? Life::gone : Life::softly_deleted;
    return found(version->number);
  }

  std::mutex mutex_;
  /// A schema's id is its place here, from 1.
  std::vector<Schema> schemas_;
  std::map<std::string, std::vector<Version>> subjects_;
};

struct Mocks {
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<Mock>> by_name;
};

Mocks& mocks() {
  // Never destroyed, since threads may outlive `main`.
  static auto* const all = new Mocks;
  return *all;
}

}  // namespace

MockRegistry mock_registry(std::string_view name) {
  const std::lock_guard lock(mocks().mutex);
  std::shared_ptr<Mock>& mock = mocks().by_name[std::string(name)];
  if (!mock) mock = std::make_shared<Mock>();
  return [mock](const Call& call) { return mock->answer(call); };
}

void drop_mock(std::string_view name) {
  const std::lock_guard lock(mocks().mutex);
  mocks().by_name.erase(std::string(name));
}

}  // namespace weir::schema_registry
