#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/error_code.hpp>

#include "protocol/src/messages/api_key.hpp"
#include "protocol/src/wire/field.hpp"
#include "protocol/src/wire/versions.hpp"

namespace weir::protocol {

struct ApiVersionsResponse {
  static constexpr Versions versions{0, 5}, flexible = since(3);

  struct ApiVersion {
    std::int16_t api_key = 0;
    std::int16_t min_version = 0;
    std::int16_t max_version = 0;

    static void fields(auto&& f) {
      using M = ApiVersion;
      f("api_key", &M::api_key);
      f("min_version", &M::min_version);
      f("max_version", &M::max_version);
    }
  };

  struct SupportedFeature {
    std::string name{};
    std::int16_t min_version = 0;
    std::int16_t max_version = 0;

    static void fields(auto&& f) {
      using M = SupportedFeature;
      f("name", &M::name);
      f("min_version", &M::min_version);
      f("max_version", &M::max_version);
    }
  };

  struct FinalizedFeature {
    std::string name{};
    std::int16_t max_version_level = 0;
    std::int16_t min_version_level = 0;

    static void fields(auto&& f) {
      using M = FinalizedFeature;
      f("name", &M::name);
      f("max_version_level", &M::max_version_level);
      f("min_version_level", &M::min_version_level);
    }
  };

  ErrorCode error_code = ErrorCode::none;
  std::vector<ApiVersion> api_keys{};
  std::int32_t throttle_time_ms = 0;
  std::vector<SupportedFeature> supported_features{};
  std::int64_t finalized_features_epoch = -1;
  std::vector<FinalizedFeature> finalized_features{};

  static void fields(auto&& f) {
    using M = ApiVersionsResponse;
    f("error_code", &M::error_code);
    f("api_keys", &M::api_keys);
    f("throttle_time_ms", &M::throttle_time_ms, since(1));
    f("supported_features", &M::supported_features, since(3), tagged(0));
    f("finalized_features_epoch", &M::finalized_features_epoch, since(3), tagged(1));
    f("finalized_features", &M::finalized_features, since(3), tagged(2));
  }

  /// A broker that does not know the requested version says so in version 0. `decode` follows it.
  static Version body_version(std::string_view body, Version requested);
};

struct ApiVersionsRequest {
  using Response = ApiVersionsResponse;
  static constexpr ApiKey api_key = ApiKey::api_versions;
  static constexpr Versions versions = Response::versions, flexible = Response::flexible;

  std::string client_software_name{};
  std::string client_software_version{};
  /// Both or neither. A broker that is another one answers `rebootstrap_required`.
  std::optional<std::string> cluster_id{};
  std::int32_t node_id = -1;

  static void fields(auto&& f) {
    using M = ApiVersionsRequest;
    f("client_software_name", &M::client_software_name, since(3));
    f("client_software_version", &M::client_software_version, since(3));
    f("cluster_id", &M::cluster_id, since(5));
    f("node_id", &M::node_id, since(5));
  }
};

}  // namespace weir::protocol
