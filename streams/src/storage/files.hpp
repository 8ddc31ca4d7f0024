#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <weir/record.hpp>
#include <weir/result.hpp>

// What the state directory needs of the file system. Errors name `state.dir`.

namespace weir::streams::files {

std::error_code last_error();
Error failure(std::string_view action, const std::filesystem::path& path, std::error_code cause);

/// In name order. Empty if the folder cannot be read.
std::vector<std::string> names_in(const std::filesystem::path& folder);

/// Empty if there is no such file.
Result<std::string> text_of(const std::filesystem::path& path);
Result<std::string> first_word_of(const std::filesystem::path& path);
/// A crash leaves the old file or the new one.
Result<void> replace(const std::filesystem::path& path, const std::string& text);

/// State is the application's data, so other users may not read it. A folder that exists is left as it is.
Result<void> make_private_folder(const std::filesystem::path& path);

/// Whether the path still leads to the file that is open under this descriptor.
bool is_at(int descriptor, const std::filesystem::path& path);

/// When any file below the folder was last written. Empty if there is none.
std::optional<Timestamp> last_written_in(const std::filesystem::path& folder);

/// Moves a folder, to another file system too, where its files keep their times. `to` appears whole or not at all.
Result<void> move_folder(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace weir::streams::files
