#pragma once

namespace weir::streams {

/// The direction of a scan.
enum class Order { ascending, descending };

}  // namespace weir::streams
