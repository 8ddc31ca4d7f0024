#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <weir/record.hpp>
#include <weir/result.hpp>

#include "client/src/host/disk.hpp"
#include "client/src/host/host.hpp"

// What the state directory does with the host's disk. Errors name `state.dir`.

namespace weir::streams::files {

inline client::Disk& disk() { return client::host().disk(); }

Error failure(std::string_view action, const std::filesystem::path& path, std::error_code cause);

/// Both are false if the disk will not say.
bool is_there(const std::filesystem::path& path);
bool is_gone(const std::filesystem::path& path);
/// Whether the path still leads to this file.
bool is_at(const client::File& file, const std::filesystem::path& path);

/// In name order. Empty if the folder cannot be read.
std::vector<std::string> names_in(const std::filesystem::path& folder);

/// Empty if there is no such file. It ends where the bytes cannot be read, so that they count as damaged.
Result<std::string> text_of(const std::filesystem::path& path);
Result<std::string> first_word_of(const std::filesystem::path& path);
/// A crash leaves the old file or the new one. So does a loss of power, even after this has returned.
Result<void> replace(const std::filesystem::path& path, const std::string& text);
/// The same, but once it has returned the old file stays away.
Result<void> replace_for_good(const std::filesystem::path& path, const std::string& text);
Result<void> sync_folder(const std::filesystem::path& folder);

/// State is the application's data, so other users may not read it. A folder that exists is left as it is.
Result<void> make_private_folder(const std::filesystem::path& path);
/// Makes a folder and its parents, as `mkdir -p` does. The path is absolute.
std::error_code make_folders(const std::filesystem::path& path);

/// Deletes a folder for good, and as a whole: some of a database's files can pass for an earlier state of it.
std::error_code discard(const std::filesystem::path& folder);
/// The names of what an interrupted `discard()` has left in a folder.
std::vector<std::string> discarded_in(const std::filesystem::path& folder);

/// When any file below the folder was last written. Empty if there is none.
std::optional<Timestamp> last_written_in(const std::filesystem::path& folder);

/// How many files the logs may keep open, and RocksDB as many. Sockets and the application need the rest.
std::size_t descriptor_share();

}  // namespace weir::streams::files
