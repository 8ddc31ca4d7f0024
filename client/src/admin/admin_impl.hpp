#pragma once

#include <memory>
#include <string>
#include <utility>

#include <weir/admin.hpp>

#include "client/src/admin/operation.hpp"

namespace weir {

class Admin::Impl {
 public:
  static Error moved_from() { return detail::Birthplace::absence_of("the admin client"); }

  Impl(ClientConfig config, std::unique_ptr<client::NetworkClient> network)
      : config_(std::move(config)), network_(std::move(network)) {}

  client::Operation begin(const Wait& wait, std::string purpose) {
    return {*network_, config_, wait, std::move(purpose)};
  }

 private:
  const ClientConfig config_;
  const std::unique_ptr<client::NetworkClient> network_;
};

}  // namespace weir
