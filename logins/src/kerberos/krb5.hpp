#pragma once

#include <memory>
#include <string>
#include <type_traits>

#include <krb5.h>

#include <weir/result.hpp>

#include "client/src/time.hpp"

namespace weir::logins::kerberos {

/// An object of libkrb5, which fills it in through `out()`. Its context must outlive it.
template <class T, auto Free>
class Held {
 public:
  explicit Held(krb5_context context) : context_(context) {}
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    if constexpr (!std::is_pointer_v<T>) {
      Free(context_, &value_);
    } else if (value_ != nullptr) {
      Free(context_, value_);
    }
  }

  T* out() { return &value_; }
  const T& get() const { return value_; }

 private:
  krb5_context context_;
  T value_{};
};

using Principal = Held<krb5_principal, krb5_free_principal>;
using Credentials = Held<krb5_creds, krb5_free_cred_contents>;

/// The library, with krb5.conf as it is now. One thread uses it at a time.
class Context {
 public:
  static Result<Context> open();

  krb5_context get() const { return context_.get(); }
  /// The library's own words, with what it knows of its last failure.
  std::string describe(krb5_error_code code) const;
  std::string name_of(krb5_const_principal principal) const;

 private:
  explicit Context(krb5_context context) : context_(context, krb5_free_context) {}

  std::shared_ptr<std::remove_pointer_t<krb5_context>> context_;
};

/// One ticket, alone in a memory cache of its own, which never changes. Thread-safe.
class Ticket {
 public:
  static Result<std::shared_ptr<const Ticket>> keep(const Context& context, krb5_creds& credentials);

  explicit Ticket(Context context) : context_(std::move(context)) {}

  /// The name under which libkrb5 and GSSAPI find the cache.
  std::string cache;
  std::string client;
  std::string server;
  /// By the host's `boot_time()`.
  client::Time renew_at{};
  client::Time expires_at{};
  bool is_renewable = false;

  /// Whether it lasts long enough for a login.
  bool is_usable(client::Time now) const { return now + std::chrono::seconds(1) < expires_at; }

 private:
  /// Only for destroying the cache.
  Context context_;
  Held<krb5_ccache, krb5_cc_destroy> handle_{context_.get()};
};

using SharedTicket = std::shared_ptr<const Ticket>;

/// An error that waiting does not cure.
Error refusal(std::string cause);

}  // namespace weir::logins::kerberos
