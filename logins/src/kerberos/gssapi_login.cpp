#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>

#include "client/src/config/text.hpp"
#include "client/src/security/linked_logins.hpp"
#include "client/src/security/shared_within.hpp"
#include "logins/src/kerberos/kdc.hpp"
#include "logins/src/kerberos/tickets.hpp"

namespace weir::logins::kerberos {
namespace {

// How long a login waits for a KDC. The request goes on, and a later login takes its ticket.
constexpr client::Millis max_patience{5'000};

gss_buffer_desc buffer_of(std::string_view bytes) { return {bytes.size(), const_cast<char*>(bytes.data())}; }

/// Releases a buffer that GSSAPI has filled.
std::string take(gss_buffer_desc& buffer) {
  std::string bytes(std::string_view(static_cast<const char*>(buffer.value), buffer.length));
  OM_uint32 ignored = 0;
  gss_release_buffer(&ignored, &buffer);
  return bytes;
}

Error gss_failure(std::string_view what, OM_uint32 major, OM_uint32 minor) {
  OM_uint32 ignored = 0;
  OM_uint32 more = 0;
  gss_buffer_desc words{};
  const bool is_specific = GSS_ROUTINE_ERROR(major) == GSS_S_FAILURE && minor != 0;
  gss_display_status(&ignored, is_specific ? minor : major, is_specific ? GSS_C_MECH_CODE : GSS_C_GSS_CODE,
                     GSS_C_NO_OID, &more, &words);
  return refusal(fmt::format("{}: {}", what, take(words)));
}

/// RFC 4752, without a security layer, as Kafka has none. It never asks a KDC itself.
class Gssapi final : public SaslMechanism {
 public:
  Gssapi(std::shared_ptr<Tickets> tickets, std::string host) : tickets_(std::move(tickets)), host_(std::move(host)) {}
  Gssapi(const Gssapi&) = delete;
  Gssapi& operator=(const Gssapi&) = delete;

  ~Gssapi() override {
    OM_uint32 ignored = 0;
    if (context_ != GSS_C_NO_CONTEXT) gss_delete_sec_context(&ignored, &context_, GSS_C_NO_BUFFER);
    gss_release_name(&ignored, &target_);
    gss_release_cred(&ignored, &credential_);
    if (step_ == Step::awaiting_proof) tickets_->doubt(host_);
  }

  Result<std::optional<std::string>> respond(std::string_view challenge, const std::stop_token& stop) override {
    if (step_ == Step::done) return std::nullopt;
    auto message = step_ == Step::first            ? begin(stop)
                   : step_ == Step::awaiting_proof ? advance(challenge)
                                                   : decline_layers(challenge);
    if (!message) return message.error();
    return std::move(*message);
  }

 private:
  enum class Step { first, awaiting_proof, awaiting_offer, done };

  Result<std::string> begin(const std::stop_token& stop) {
    auto ticket = tickets_->get(host_, stop);
    if (!ticket) return ticket.error();
    ticket_ = std::move(*ticket);

    // Near a ticket's end, GSSAPI would go to the KDC with the machine's default keytab. So it gets an empty one.
    std::array<gss_key_value_element_desc, 2> places{
        {{"ccache", ticket_->cache.c_str()}, {"client_keytab", "MEMORY:weir-none"}}};
    const gss_key_value_set_desc store{places.size(), places.data()};
    gss_OID_set_desc only_kerberos{1, gss_mech_krb5};
    gss_buffer_desc server = buffer_of(ticket_->server);
    OM_uint32 minor = 0;
    OM_uint32 major = gss_acquire_cred_from(&minor, GSS_C_NO_NAME, GSS_C_INDEFINITE, &only_kerberos, GSS_C_INITIATE,
                                            &store, &credential_, nullptr, nullptr);
    if (major == GSS_S_COMPLETE) major = gss_import_name(&minor, &server, GSS_KRB5_NT_PRINCIPAL_NAME, &target_);
    auto token = major == GSS_S_COMPLETE ? advance({}) : gss_failure("cannot use the ticket", major, minor);
    if (token) return token;
    // The ticket may just have expired, or the clock been set. The next one cures both.
    tickets_->doubt(host_);
    return token.error().with_recovery(Recovery::retry);
  }

  /// The last token is empty, and the broker waits for it all the same.
  Result<std::string> advance(std::string_view challenge) {
    gss_buffer_desc input = buffer_of(challenge);
    gss_buffer_desc output{};
    OM_uint32 minor = 0;
    OM_uint32 granted = 0;
    const OM_uint32 major =
        gss_init_sec_context(&minor, credential_, &context_, target_, gss_mech_krb5,
                             GSS_C_MUTUAL_FLAG | GSS_C_SEQUENCE_FLAG | GSS_C_INTEG_FLAG, GSS_C_INDEFINITE,
                             GSS_C_NO_CHANNEL_BINDINGS, &input, nullptr, &output, &granted, nullptr);
    std::string token = take(output);
    if (step_ == Step::first) {
      if (major != GSS_S_CONTINUE_NEEDED) return gss_failure("cannot use the ticket", major, minor);
      step_ = Step::awaiting_proof;
      return token;
    }
    if (major != GSS_S_COMPLETE || (granted & GSS_C_MUTUAL_FLAG) == 0) {
      return gss_failure("the broker did not prove that it has the key of its principal", major, minor);
    }
    step_ = Step::awaiting_offer;
    return token;
  }

  /// Offer and choice are each a byte of layers, and three for a buffer's size.
  Result<std::string> decline_layers(std::string_view challenge) {
    constexpr std::string_view no_layer{"\1\0\0\0", 4};
    gss_buffer_desc input = buffer_of(challenge);
    gss_buffer_desc output{};
    OM_uint32 minor = 0;
    OM_uint32 major = gss_unwrap(&minor, context_, &input, &output, nullptr, nullptr);
    const std::string offer = take(output);
    if (GSS_ERROR(major) != 0) return gss_failure("cannot read the broker's offer of security layers", major, minor);
    if (offer.size() != no_layer.size() || (offer.front() & no_layer.front()) == 0) {
      return refusal("the broker demands a SASL security layer, which Kafka's protocol does not have");
    }

    input = buffer_of(no_layer);
    major = gss_wrap(&minor, context_, 0, GSS_C_QOP_DEFAULT, &input, nullptr, &output);
    std::string choice = take(output);
    if (GSS_ERROR(major) != 0) return gss_failure("cannot sign the last message", major, minor);
    step_ = Step::done;
    return choice;
  }

  std::shared_ptr<Tickets> tickets_;
  std::string host_;
  Step step_ = Step::first;
  SharedTicket ticket_;
  gss_cred_id_t credential_ = GSS_C_NO_CREDENTIAL;
  gss_name_t target_ = GSS_C_NO_NAME;
  gss_ctx_id_t context_ = GSS_C_NO_CONTEXT;
};

/// The process may change its directory before a file is read again.
void make_absolute(std::string& name) {
  const std::string path(absl::StripPrefix(name, "FILE:"));
  if (path.empty() || path.find(':') != std::string::npos) return;
  std::error_code failure;
  if (const auto absolute = std::filesystem::absolute(path, failure); !failure) name = absolute;
}

Result<SaslMechanismFactory> open_login(const ClientConfig& client, const client::Logger& logger) {
  KerberosConfig config = client.sasl.kerberos;
  if (config.service_name.empty() || config.service_name.find_first_of("/@") != std::string::npos) {
    return Error(ErrorCode::invalid_config,
                 fmt::format("sasl.kerberos.service.name is {}, but must be the part of the brokers' principals before "
                             "the slash, such as \"kafka\"",
                             client::quote(config.service_name)));
  }
  make_absolute(config.keytab);
  make_absolute(config.ticket_cache);

  const auto make = [&]() -> Result<std::shared_ptr<Tickets>> {
    // As the user wrote the names: with a directory before it, a secret would pass for a path.
    if (auto usable = check_credentials(client.sasl.kerberos); !usable)
      return Error(ErrorCode::invalid_config, usable.error().cause());
    return std::make_shared<Tickets>(config, std::min(max_patience, client.socket_connection_setup_timeout / 2),
                                     logger);
  };
  const auto& [service_name, principal, keytab, ticket_cache] = config;
  const auto tickets = client::shared_within<Tickets>(client, {service_name, principal, keytab, ticket_cache}, make);
  if (!tickets) return tickets.error();
  return [tickets = *tickets](const std::string& host) {
    // As Java and libkrb5 spell a host in a principal.
    return std::make_unique<Gssapi>(tickets, absl::AsciiStrToLower(std::string(absl::StripSuffix(host, "."))));
  };
}

}  // namespace
}  // namespace weir::logins::kerberos

extern "C" constinit const weir::client::LinkedLogin weir_kerberos_login = weir::logins::kerberos::open_login;
