#pragma once

#include <string>
#include <string_view>

#include <weir/result.hpp>
#include <weir/streams/detail/operators/subscription.hpp>

// These have Java's bytes.

namespace weir::detail {

struct SubscriptionSerde {
  static void serialize(const Subscription& subscription, std::string& out);
  static Result<void> deserialize(std::string_view bytes, Subscription& subscription);
};

struct AnswerSerde {
  static void serialize(const Answer& answer, std::string& out);
  static Result<void> deserialize(std::string_view bytes, Answer& answer);
};

}  // namespace weir::detail
