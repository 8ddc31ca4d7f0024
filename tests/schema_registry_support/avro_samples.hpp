#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <weir/schema_registry/avro.hpp>

namespace weir::test {

struct Address {
  std::string city{};

  bool operator==(const Address&) const = default;
};
WEIR_AVRO_RECORD(Address, "shop.Address", city);

struct Customer {
  std::int64_t id = 0;
  Address address{};
  std::optional<std::string> email{};

  bool operator==(const Customer&) const = default;
};
WEIR_AVRO_RECORD(Customer, "shop.Customer", id, address, email);

inline const schema_registry::Schema address_schema{
    .text = R"({"type":"record","name":"Address","namespace":"shop","fields":[{"name":"city","type":"string"}]})"};

}  // namespace weir::test
