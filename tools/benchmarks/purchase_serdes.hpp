#pragma once

#include <weir/streams/json.hpp>

#include "tools/benchmarks/purchase.hpp"

namespace weir::bench {

WEIR_JSON_SERDE(Purchase, id, time, customer, product, country, quantity, price, discount, gift, note);
WEIR_JSON_SERDE(Totals, purchases, items, cents);

}  // namespace weir::bench
