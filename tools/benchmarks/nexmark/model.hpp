#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace weir::bench::nexmark {

/// Gets a record of the output if `store` is empty, and otherwise a row that this store's changelog must end with.
using Expect = std::function<void(std::string_view store, std::string_view key, std::string_view value)>;

/// A query as a batch job over all events, with no notion of a stream's time or order.
struct Model {
  std::vector<std::string> stores{};
  void (*run)(std::uint64_t events, const Expect& expect) = nullptr;
  /// Whether the key of a record or row belongs to a window of the input's quiet minute. A client may or may not have
  /// closed those when it stops, so they are not compared.
  bool (*is_open)(std::uint64_t events, std::string_view store, std::string_view key) = nullptr;
};

/// `query` is a name such as `q5`. Throws if there is none.
const Model& model_of(const std::string& query);

}  // namespace weir::bench::nexmark
