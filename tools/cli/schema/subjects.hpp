#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "tools/cli/client_options.hpp"
#include "tools/cli/registry/connection.hpp"

namespace weir::cli {

/// What `weir schema list`, `show` and `register` take. Each uses those that apply to it.
struct SubjectOptions {
  ClientOptions client{.timeout = std::chrono::seconds(15)};
  bool json = false;
  std::string subject{};
  /// Empty means the latest.
  std::optional<std::int32_t> version{};
  std::optional<std::int32_t> id{};
  std::string file{};
  std::optional<sr::SchemaType> type{};
  std::vector<std::string> import_folders{};
};

void list_subjects(const SubjectOptions& options, const std::stop_token& stop);
void show_schema(const SubjectOptions& options, const std::stop_token& stop);
void register_schema(const SubjectOptions& options, const std::stop_token& stop);

}  // namespace weir::cli
