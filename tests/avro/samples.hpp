#pragma once

#include <weir/avro.hpp>

namespace weir::avro::samples {

enum class Side : std::int8_t { buy = 5, sell = -1, unknown = 0 };
WEIR_AVRO_ENUM_WITH_DEFAULT(Side, "acme.Side", unknown, buy, sell, unknown);

struct Line {
  std::string item{};
  std::int32_t count = 0;

  bool operator==(const Line&) const = default;
};
WEIR_AVRO_RECORD(Line, "acme.Line", item, count);

/// Has a member of every kind.
struct Everything {
  bool flag = false;
  std::int8_t tiny = 0;
  std::uint32_t unsigned_int = 0;
  std::int64_t large = 0;
  float narrow = 0;
  double wide = 0;
  std::string text{};
  Bytes bytes{};
  std::array<std::uint8_t, 3> three{};
  Side side = Side::buy;
  std::vector<Line> lines{};
  std::vector<bool> bits{};
  std::map<std::string, std::vector<std::int64_t>> named{};
  std::optional<std::string> note{};
  std::optional<std::variant<std::int64_t, Line>> either{};
  Date day{};
  TimeMicros time{};
  TimestampMillis at{};
  LocalTimestampNanos local{};
  Uuid id{};
  Decimal<20, 2> price{};
  Decimal<9, 3, 4> rate{};
  Duration period{};
  std::optional<Box<Everything>> next{};

  bool operator==(const Everything&) const = default;
};
WEIR_AVRO_RECORD(Everything, "acme.Everything", flag, tiny, unsigned_int, large, narrow, wide, text, bytes, three, side,
                 lines, bits, named, note, either, day, time, at, local, id, price, rate, period, next);

}  // namespace weir::avro::samples
