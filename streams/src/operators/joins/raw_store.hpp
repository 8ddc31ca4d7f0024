#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <string_view>

#include <weir/streams/processor.hpp>

#include "protocol/src/big_endian.hpp"

namespace weir::detail {

/// A store that an operator keeps for itself, in bytes and without a cache.
class RawStore : public TypedStore {
 public:
  const ByteStore& stored() const { return bytes_; }

 protected:
  explicit RawStore(const StoreBinding& binding) : bytes_(binding.bytes) {}

  ByteStore& bytes() const { return bytes_; }

 private:
  bool flush() final { return false; }
  bool needs_flush() const final { return false; }

  ByteStore& bytes_;
};

/// For `StoreSpec::make`.
template <class Store, class... Arguments>
auto maker_of(Arguments... arguments) {
  return [arguments...](const StoreBinding& binding) -> std::unique_ptr<TypedStore> {
    return std::make_unique<Store>(binding, arguments...);
  };
}

template <class Store>
Store* raw_store(streams::ProcessorContext& context, std::string_view name) {
  return &dynamic_cast<Store&>(store_of(context, name));
}

template <std::integral T>
void append_big_endian(std::string& out, T number) {
  out.resize(out.size() + sizeof number);
  protocol::store_big_endian(out.data() + out.size() - sizeof number, number);
}

}  // namespace weir::detail
