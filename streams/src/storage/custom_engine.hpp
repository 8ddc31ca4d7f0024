#pragma once

#include <memory>

#include <weir/streams/custom_store.hpp>
#include <weir/streams/storage.hpp>

#include "streams/src/storage/engine.hpp"

namespace weir::streams {

/// Asks the supplier for its store. Failures are thrown.
std::unique_ptr<Engine> open_custom_engine(const Storage& storage, const StoreLocation& location);

}  // namespace weir::streams
