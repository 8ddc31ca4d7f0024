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

}  // namespace weir::logins::aws
