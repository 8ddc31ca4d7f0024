#include "logins/src/kerberos/krb5.hpp"

#include <chrono>
#include <cstdint>
#include <utility>

#include <fmt/core.h>

#include "client/src/host/host.hpp"

namespace weir::logins::kerberos {
namespace {

std::string words_for(krb5_context context, krb5_error_code code) {
  const char* message = krb5_get_error_message(context, code);
  std::string text = message;
  krb5_free_error_message(context, message);
  return text;
}

/// Kerberos counts seconds without a sign, so that they last beyond 2038.
std::chrono::seconds since_epoch(krb5_timestamp time) { return std::chrono::seconds(static_cast<std::uint32_t>(time)); }

}  // namespace

Error refusal(std::string cause) { return {ErrorCode::sasl_authentication_failed, std::move(cause)}; }

Result<Context> Context::open() {
  krb5_context context = nullptr;
  if (const krb5_error_code code = krb5_init_context(&context)) {
    return refusal(
        fmt::format("cannot read krb5.conf, or the file that KRB5_CONFIG names: {}", words_for(nullptr, code)));
  }
  return Context(context);
}

std::string Context::describe(krb5_error_code code) const { return words_for(get(), code); }

std::string Context::name_of(krb5_const_principal principal) const {
  Held<char*, krb5_free_unparsed_name> name(get());
  return krb5_unparse_name(get(), principal, name.out()) == 0 ? name.get() : "";
}

Result<SharedTicket> Ticket::keep(const Context& context, krb5_creds& credentials) {
  auto own = Context::open();
  if (!own) return own.error();
  auto ticket = std::make_shared<Ticket>(std::move(*own));
  auto& handle = ticket->handle_;
  krb5_timestamp seconds = 0;
  krb5_int32 microseconds = 0;
  krb5_error_code code = krb5_cc_new_unique(ticket->context_.get(), "MEMORY", nullptr, handle.out());
  // By `context`, so that the cache keeps what that has learnt of the KDC's clock.
  if (code == 0) code = krb5_cc_initialize(context.get(), handle.get(), credentials.client);
  if (code == 0) code = krb5_cc_store_cred(context.get(), handle.get(), &credentials);
  if (code == 0) code = krb5_us_timeofday(context.get(), &seconds, &microseconds);
  if (code != 0) return Error(ErrorCode::system_error, "cannot keep a ticket: " + context.describe(code));

  ticket->cache = fmt::format("MEMORY:{}", krb5_cc_get_name(context.get(), handle.get()));
  ticket->client = context.name_of(credentials.client);
  ticket->server = context.name_of(credentials.server);
  const krb5_ticket_times& times = credentials.times;
  const client::Millis end = since_epoch(times.endtime);
  const client::Millis life = end - since_epoch(times.starttime != 0 ? times.starttime : times.authtime);
  ticket->expires_at =
      client::host().boot_time() + (end - since_epoch(seconds) - std::chrono::microseconds(microseconds));
  ticket->renew_at = ticket->expires_at - life / 5;
  ticket->is_renewable = (credentials.ticket_flags & TKT_FLG_RENEWABLE) != 0 && since_epoch(times.renew_till) > end;
  return ticket;
}

}  // namespace weir::logins::kerberos
