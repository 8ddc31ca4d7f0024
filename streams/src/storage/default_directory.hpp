#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <weir/result.hpp>

// Where state lives if `state.dir` is not set. Nobody has chosen that place, so it is not taken on trust.

namespace weir::streams {

/// The first path in `$STATE_DIRECTORY`, or else `weir-streams` in the XDG state folder.
Result<std::filesystem::path> default_state_dir();

/// Creates an application's folder in the default place, or checks that it is this user's, and closes it to others.
Result<void> make_own_folder(const std::filesystem::path& folder);

/// The application's folder in the system's temporary directory, where release 0.1 kept it. Empty unless it exists and
/// nobody else could have put anything there.
std::optional<std::filesystem::path> former_default_folder(const std::string& application_id);

}  // namespace weir::streams
