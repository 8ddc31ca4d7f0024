#pragma once

#include <functional>
#include <map>
#include <string>

#include <weir/result.hpp>

#include "logins/src/base/text.hpp"

namespace weir::logins::aws {

/// Gives a variable of the environment, or nothing if it is not set.
using Variables = std::function<std::string(const char* name)>;

using Profiles = std::map<std::string, Fields>;

/// From AWS's shared config and credentials files, of which the second wins. A file that is not there has none. Fails
/// with `invalid_config`.
Result<Profiles> load_profiles(const Variables& variables);

/// For a message about a profile that is not there: the files' paths, and how each names a profile.
std::string where_profiles_are(const Variables& variables);

/// Says so if a variable names one of the files and it does not exist, and is otherwise empty.
std::string remark_on_missing_file(const Variables& variables);

}  // namespace weir::logins::aws
