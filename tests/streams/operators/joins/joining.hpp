#pragma once

#include <optional>
#include <string>
#include <vector>

#include <weir/streams.hpp>
#include <weir/streams/testing.hpp>

#include "tests/support/catch.hpp"

namespace weir::test::joining {

namespace ws = streams;
using Text = std::optional<std::string>;
using Lines = std::vector<std::string>;
using Rows = ws::Table<std::string, std::string>;

inline std::string both(const Text& left, const Text& right) { return left.value_or("-") + "+" + right.value_or("-"); }

inline Rows table(ws::Builder& builder, const std::string& topic) {
  return builder.table<std::string, std::string>(topic);
}

inline void pipe(ws::TestDriver& driver, const std::string& topic, const Text& key, const Text& value,
                 Timestamp timestamp = 0) {
  driver.input<Text, Text>(topic).pipe(key, value, timestamp);
}

/// The unread records, each as "key=value@timestamp", with "-" for null.
inline Lines read(ws::TestDriver& driver, const std::string& topic = "out") {
  Lines lines;
  for (const auto& record : driver.output<Text, Text>(topic).read_records()) {
    lines.push_back(record.key.value_or("-") + "=" + record.value.value_or("-") + "@" +
                    std::to_string(*record.timestamp));
  }
  return lines;
}

/// Why the topology does not start.
inline std::string refusal(const ws::Builder& builder, const ws::TestDriverOptions& options = {}) {
  try {
    const ws::TestDriver driver(builder.build(), options);
  } catch (const Exception& error) {
    return error.what();
  }
  return "it started";
}

}  // namespace weir::test::joining
