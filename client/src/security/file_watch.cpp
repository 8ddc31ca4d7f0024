#include "client/src/security/file_watch.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include <absl/strings/ascii.h>

#include "client/src/security/stores.hpp"

namespace weir::client {
namespace {

std::string fingerprint_of_file(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return "no file";
  Result<std::string> content = read_store_file(path);
  if (content) content = digest_of(EVP_sha256(), {*content});
  return content ? *content : content.error().cause();
}

/// Such as "5ed36f99.0".
bool is_hashed_name(const std::filesystem::path& path) {
  const std::string stem = path.stem();
  return stem.size() == 8 && std::ranges::all_of(stem, absl::ascii_isxdigit);
}

std::string fingerprint_of_folder(const std::filesystem::path& folder) {
  std::vector<std::string> parts;
  std::error_code failure;
  for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
       entry.increment(failure)) {
    const std::filesystem::path& path = entry->path();
    if (is_hashed_name(path)) parts.push_back(path.filename().string() + fingerprint_of_file(path));
  }
  std::ranges::sort(parts);
  std::string all;
  for (const std::string& part : parts) all += part;
  return all;
}

}  // namespace

FileWatch::FileWatch(std::vector<std::filesystem::path> paths) : paths_(std::move(paths)) {
  std::error_code ignored;
  if (std::ranges::any_of(paths_, [&](const auto& path) { return std::filesystem::is_other(path, ignored); })) {
    paths_.clear();
  }
}

std::string FileWatch::fingerprint() const {
  std::string all;
  for (const std::filesystem::path& path : paths_) {
    std::error_code ignored;
    all += std::filesystem::is_directory(path, ignored) ? fingerprint_of_folder(path) : fingerprint_of_file(path);
  }
  return all;
}

}  // namespace weir::client
