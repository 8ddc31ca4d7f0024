#pragma once

#include <cstdint>
#include <string>

#include <positions.pb.h>

#include <weir/streams.hpp>

#include "examples/protobuf/protobuf_serde.hpp"

namespace trading {

/// Sums the fills of each symbol. Messages pass through the source, the repartition topic, the store and the sink.
inline weir::streams::Topology track_positions(const std::string& input, const std::string& output) {
  weir::streams::Builder builder;
  builder.stream<weir::streams::Ignored, Fill>(input)
      .group_by([](const auto&, const Fill& fill) { return fill.symbol(); })
      .aggregate(Position(),
                 [](const std::string&, const Fill& fill, Position& position) {
                   const std::int64_t quantity = fill.quantity();
                   position.set_quantity(position.quantity() + quantity);
                   position.set_cash_in_cents(position.cash_in_cents() - quantity * fill.price_in_cents());
                 },
                 {.name = "positions"})
      .to_stream()
      .to(output);
  return builder.build();
}

}  // namespace trading
