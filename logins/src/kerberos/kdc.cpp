#include "logins/src/kerberos/kdc.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <set>
#include <string_view>
#include <system_error>

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include "client/src/config/suspect_values.hpp"
#include "client/src/config/text.hpp"
#include "client/src/host/host.hpp"

namespace weir::logins::kerberos {
namespace {

using client::quote;
using Cache = Held<krb5_ccache, krb5_cc_close>;
using Keytab = Held<krb5_keytab, krb5_kt_close>;

std::string_view view_of(const krb5_data& data) { return {data.data, data.length}; }

/// A keytab or a cache is named by a path, or by a type and a colon before what that type takes.
bool is_plain_name(const std::string& name) {
  const auto has_type = [&name](const char* type) { return name.starts_with(type); };
  if (std::ranges::any_of(std::array{"API:", "DIR:", "KCM:", "KEYRING:", "MEMORY:"}, has_type)) return true;
  return client::is_plainly_a_path(std::string(absl::StripPrefix(absl::StripPrefix(name, "WRFILE:"), "FILE:")));
}

std::string quote_name(const std::string& name) { return is_plain_name(name) ? quote(name) : client::quote_path(name); }

/// The codes of the protocol are the KDC's verdicts, but for a few that pass. Whatever else comes back is from one that
/// is not working.
bool is_verdict(krb5_error_code code, const std::string& words) {
  // MIT's KDC names the step that failed, and these read its database.
  if (code == KRB5KRB_ERR_GENERIC) return !absl::StrContains(words, "LOOKING_UP_");
  constexpr std::array<krb5_error_code, 4> passing{KRB5KRB_AP_ERR_MSG_TYPE, KRB5KRB_AP_ERR_REPEAT,
                                                   KRB5KRB_ERR_RESPONSE_TOO_BIG, KRB5KDC_ERR_PREAUTH_EXPIRED};
  return code > KRB5KDC_ERR_NONE && code <= KRB5PLACEHOLD_127 && std::ranges::count(passing, code) == 0;
}

/// What any request to a KDC may meet.
Error explain_exchange(const Context& context, krb5_error_code code, const std::string& principal) {
  const std::string words = context.describe(code);
  switch (code) {
    case KRB5_KDC_UNREACH:
    case KRB5_REALM_CANT_RESOLVE:
    case KRB5KDC_ERR_SVC_UNAVAILABLE:
      return {ErrorCode::service_unavailable,
              fmt::format("the KDC is unreachable: {}; check the realm's kdc in krb5.conf, and the network", words)};
    case KRB5_REALM_UNKNOWN:
    case KRB5KDC_ERR_WRONG_REALM:
      // A realm that is found through DNS is unknown while DNS is down.
      return Error(ErrorCode::invalid_config,
                   fmt::format("the realm is unknown: {}; give it a kdc under [realms] in krb5.conf, or correct the "
                               "principal, whose realm is case-sensitive",
                               words));
    case KRB5KRB_AP_ERR_SKEW:
    case KRB5_KDCREP_SKEW:
    case KRB5KRB_AP_ERR_TKT_NYV:
    case KRB5KDC_ERR_NEVER_VALID:
      return refusal(
          fmt::format("the clock skew between this machine and the KDC is too great: {}; set both by NTP", words));
    case KRB5KDC_ERR_CLIENT_REVOKED:
    case KRB5KDC_ERR_NAME_EXP:
      return refusal(fmt::format(
          "the principal {} is locked or has expired: {}; have the KDC's administrator restore it", principal, words));
    case KRB5KDC_ERR_KEY_EXP:
      return refusal(
          fmt::format("the password of {} has expired; give it a new key, and export the keytab again", principal));
    case KRB5KDC_ERR_ETYPE_NOSUPP:
      return refusal(
          fmt::format("no encryption type suits both the KDC and {}: {}; export AES keys, and check "
                      "permitted_enctypes in krb5.conf",
                      principal, words));
    default:
      break;
  }
  if (is_verdict(code, words)) {
    const char* const cure = absl::StrContains(words, "NO PREAUTH")
                                 ? "the service demands preauthentication, so give the principal +requires_preauth"
                                 : "the KDC's log says why";
    return refusal(fmt::format("the KDC refused a ticket for {}: {}; {}", principal, words, cure));
  }
  return {ErrorCode::service_unavailable, fmt::format("the KDC gave no usable answer for {}: {}", principal, words)};
}

Result<void> parse_principal(const Context& context, const std::string& name, Principal& into) {
  const krb5_error_code code = krb5_parse_name(context.get(), name.c_str(), into.out());
  if (code == 0) return {};
  if (code != KRB5_CONFIG_NODEFREALM) {
    return refusal(fmt::format("the principal {} is malformed; write it as name@REALM", quote(name)));
  }
  return refusal(fmt::format(
      "the realm is unknown: the principal {} has none; write it as name@REALM, or set default_realm in krb5.conf",
      quote(name)));
}

/// A keytab, and the principal to take from it.
class KeytabLogin {
 public:
  KeytabLogin(const Context& context, const KerberosConfig& config) : context_(context), config_(config) {}

  Result<void> open() {
    if (!config_.principal.empty()) {
      if (auto parsed = parse_principal(context_, config_.principal, principal_); !parsed) return parsed;
    }
    krb5_kt_cursor cursor{};
    krb5_error_code code = krb5_kt_resolve(library(), config_.keytab.c_str(), keytab_.out());
    if (code == 0) code = krb5_kt_start_seq_get(library(), keytab_.get(), &cursor);
    if (code != 0) return unreadable(code);
    while ((code = read_entry(cursor)) == 0) {
    }
    krb5_kt_end_seq_get(library(), keytab_.get(), &cursor);
    if (version_) return {};
    if (code != KRB5_KT_END || others_.empty()) return unreadable(KRB5_KT_FORMAT);
    return refusal(
        fmt::format("the keytab {} has no key for {}, but for {}; set the principal to one that `klist -k` lists",
                    quote(config_.keytab), context_.name_of(principal_.get()), absl::StrJoin(others_, ", ")));
  }

  Result<SharedTicket> ask_kdc() {
    Credentials granted(library());
    const krb5_error_code code =
        krb5_get_init_creds_keytab(library(), granted.out(), principal_.get(), keytab_.get(), 0, nullptr, nullptr);
    const std::string name = context_.name_of(principal_.get());
    switch (code) {
      case 0:
        return Ticket::keep(context_, *granted.out());
      case KRB5KDC_ERR_C_PRINCIPAL_UNKNOWN:
        return refusal(fmt::format("the KDC does not know the principal {}; create it, or use another's keytab", name));
      case KRB5KDC_ERR_PREAUTH_FAILED:
      case KRB5_PREAUTH_FAILED:
      case KRB5KRB_AP_ERR_BAD_INTEGRITY:
      case KRB5_KT_NOTFOUND:
      case KRB5_KT_KVNONOTFOUND:
        return refusal(
            fmt::format("the key for {} in the keytab {} is stale: the KDC does not accept version {}; "
                        "export the keytab again",
                        name, quote(config_.keytab), *version_));
      default:
        return explain_exchange(context_, code, name);
    }
  }

 private:
  static constexpr std::size_t max_named = 5;

  krb5_context library() const { return context_.get(); }

  krb5_error_code read_entry(krb5_kt_cursor& cursor) {
    krb5_keytab_entry entry{};
    krb5_error_code code = krb5_kt_next_entry(library(), keytab_.get(), &entry, &cursor);
    if (code != 0) return code;
    if (principal_.get() == nullptr) code = krb5_copy_principal(library(), entry.principal, principal_.out());
    if (code == 0 && krb5_principal_compare(library(), entry.principal, principal_.get()) != 0) {
      version_ = std::max(version_.value_or(0), entry.vno);
    } else if (others_.size() < max_named) {
      others_.insert(context_.name_of(entry.principal));
    }
    krb5_free_keytab_entry_contents(library(), &entry);
    return code;
  }

  Error unreadable(krb5_error_code code) const {
    const bool is_system_error = code > 0 && code < 256;
    return refusal(fmt::format(
        "cannot read the keytab {}: {}", quote_name(config_.keytab),
        is_system_error ? std::generic_category().message(code) + "; check its path, and that this user may read it"
                        : "it is empty, damaged or no keytab; export it again"));
  }

  const Context& context_;
  const KerberosConfig& config_;
  Keytab keytab_{library()};
  Principal principal_{library()};
  /// Of the principal's newest key.
  std::optional<krb5_kvno> version_;
  std::set<std::string> others_;
};

/// The ticket that grants the others in its owner's realm.
bool is_granting(const krb5_creds& ticket) {
  const krb5_principal_data& server = *ticket.server;
  return server.length == 2 && view_of(server.data[0]) == KRB5_TGS_NAME &&
         view_of(server.data[1]) == view_of(ticket.client->realm);
}

/// The ticket-granting ticket that lasts longest. Null if there is none.
Result<SharedTicket> copy_granting_ticket(const Context& context, krb5_ccache cache) {
  krb5_cc_cursor cursor{};
  Result<SharedTicket> best = SharedTicket();
  if (krb5_cc_start_seq_get(context.get(), cache, &cursor) != 0) return best;
  for (krb5_creds next{}; best && krb5_cc_next_cred(context.get(), cache, &cursor, &next) == 0;) {
    if (is_granting(next)) {
      auto copy = Ticket::keep(context, next);
      if (!copy || !*best || (*copy)->expires_at > (*best)->expires_at) best = std::move(copy);
    }
    krb5_free_cred_contents(context.get(), &next);
  }
  krb5_cc_end_seq_get(context.get(), cache, &cursor);
  return best;
}

Result<SharedTicket> read_ticket_cache(const Context& context, const KerberosConfig& config) {
  krb5_context library = context.get();
  Principal wanted(library);
  if (!config.principal.empty()) {
    if (auto parsed = parse_principal(context, config.principal, wanted); !parsed) return parsed.error();
  }
  const char* const usual = krb5_cc_default_name(library);
  const std::string name = config.ticket_cache.empty() && usual != nullptr ? usual : config.ticket_cache;
  const bool may_be_secret = !is_plain_name(config.ticket_cache);
  const auto problem = [&](const std::string& what) {
    return refusal(fmt::format("the ticket cache {} {}; run `kinit`, or set a keytab",
                               may_be_secret ? quote_name(name) : quote(name), what));
  };

  // The name may be that of a collection, with a cache for each principal.
  Cache cache(library);
  Principal owner(library);
  krb5_error_code code = krb5_cc_set_default_name(library, name.c_str());
  if (code == 0 && (wanted.get() == nullptr || krb5_cc_cache_match(library, wanted.get(), cache.out()) != 0)) {
    code = krb5_cc_default(library, cache.out());
  }
  if (code == 0) code = krb5_cc_get_principal(library, cache.get(), owner.out());
  // The library's words repeat the name.
  if (code != 0) return problem(may_be_secret ? "has no ticket" : "has no ticket: " + context.describe(code));
  if (wanted.get() != nullptr && krb5_principal_compare(library, wanted.get(), owner.get()) == 0) {
    return problem(
        fmt::format("has no ticket for {}, but for {}", context.name_of(wanted.get()), context.name_of(owner.get())));
  }

  auto ticket = copy_granting_ticket(context, cache.get());
  if (!ticket) return ticket;
  if (!*ticket) return problem("has no ticket that grants others");
  if (!(*ticket)->is_usable(client::host().boot_time())) {
    return problem(fmt::format("has an expired ticket for {}", (*ticket)->client));
  }
  return ticket;
}

krb5_error_code open_cache_of(const Context& context, const Ticket& ticket, Cache& cache, Principal& owner) {
  const krb5_error_code code = krb5_cc_resolve(context.get(), ticket.cache.c_str(), cache.out());
  return code != 0 ? code : krb5_cc_get_principal(context.get(), cache.get(), owner.out());
}

/// What `kinit -R` does.
Result<SharedTicket> extend(const Context& context, const Ticket& ticket) {
  Cache cache(context.get());
  Principal owner(context.get());
  Credentials renewed(context.get());
  krb5_error_code code = open_cache_of(context, ticket, cache, owner);
  if (code == 0) code = krb5_get_renewed_creds(context.get(), renewed.out(), owner.get(), cache.get(), nullptr);
  if (code != 0) return explain_exchange(context, code, ticket.client);
  return Ticket::keep(context, *renewed.out());
}

/// With the realm that [domain_realm] gives the host. Without one, the client's KDC is asked, and may refer to another.
/// The name is not looked up in DNS, whose answer an attacker could choose.
krb5_error_code name_service(krb5_context library, const std::string& service, const std::string& host,
                             Principal& into) {
  Held<char**, krb5_free_host_realm> realms(library);
  if (const krb5_error_code code = krb5_get_host_realm(library, host.c_str(), realms.out())) return code;
  const char* const realm = realms.get()[0];
  const krb5_error_code code = krb5_build_principal(library, into.out(), static_cast<unsigned>(std::strlen(realm)),
                                                    realm, service.c_str(), host.c_str(), nullptr);
  if (code == 0) into.get()->type = KRB5_NT_SRV_HST;
  return code;
}

}  // namespace

Result<void> check_credentials(const KerberosConfig& config) {
  const auto context = Context::open();
  if (!context) return context.error();
  if (!config.keytab.empty()) return KeytabLogin(*context, config).open();
  const auto ticket = read_ticket_cache(*context, config);
  return ticket ? Result<void>() : ticket.error();
}

Result<SharedTicket> get_granting_ticket(const KerberosConfig& config, const SharedTicket& held) {
  const auto context = Context::open();
  if (!context) return context.error();
  if (!config.keytab.empty()) {
    KeytabLogin login(*context, config);
    const Result<void> opened = login.open();
    return opened ? login.ask_kdc() : opened.error();
  }

  const client::Time now = client::host().boot_time();
  auto best = read_ticket_cache(*context, config);
  if (held && held->is_usable(now) && (!best || (*best)->expires_at < held->expires_at)) best = held;
  if (!best || now < (*best)->renew_at || !(*best)->is_renewable) return best;
  auto renewed = extend(*context, **best);
  return renewed || renewed.error().recovery() == Recovery::retry ? renewed : best;
}

Result<SharedTicket> get_service_ticket(const KerberosConfig& config, const Ticket& granting, const std::string& host) {
  const auto context = Context::open();
  if (!context) return context.error();
  krb5_context library = context->get();
  Cache cache(library);
  Principal owner(library);
  Principal service(library);
  krb5_error_code code = open_cache_of(*context, granting, cache, owner);
  if (code == 0) code = name_service(library, config.service_name, host, service);
  if (code != 0) return refusal(fmt::format("cannot name the service of {}: {}", quote(host), context->describe(code)));

  krb5_creds request{};
  request.client = owner.get();
  request.server = service.get();
  Held<krb5_creds*, krb5_free_creds> granted(library);
  code = krb5_get_credentials(library, KRB5_GC_NO_STORE, cache.get(), &request, granted.out());
  if (code == 0) return Ticket::keep(*context, *granted.get());
  if (code != KRB5KDC_ERR_S_PRINCIPAL_UNKNOWN) return explain_exchange(*context, code, granting.client);
  return refusal(
      fmt::format("the KDC does not know the service principal {}/{}: {}; sasl.kerberos.service.name and the "
                  "host name that the client dials must be those in the broker's principal",
                  config.service_name, host, context->describe(code)));
}

}  // namespace weir::logins::kerberos
