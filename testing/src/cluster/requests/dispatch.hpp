#pragma once

#include <memory>
#include <string_view>

#include "testing/src/cluster/base/channel.hpp"
#include "testing/src/cluster/model.hpp"

namespace weir::testing::model {

/// Serves a request on a channel that is idle and has no output left. `frame` is what follows the size. A request that
/// is malformed or unsupported closes the channel.
void serve(Model& model, const std::shared_ptr<Channel>& channel, std::string_view frame);

}  // namespace weir::testing::model
