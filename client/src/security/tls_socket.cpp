#include "client/src/security/tls_socket.hpp"

#include <optional>
#include <utility>

#include <fmt/core.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "client/src/security/openssl.hpp"
#include "client/src/security/tls_credentials.hpp"

namespace weir::client {
namespace {

// Room for several records, so that each does not cost a system call.
constexpr std::size_t read_buffer_size = 128 << 10;

/// Without an IPv6 zone or a final dot, which neither a certificate nor SNI has.
std::string bare_name(std::string_view host) {
  if (host.ends_with('.')) host.remove_suffix(1);
  return std::string(host.substr(0, host.find('%')));
}

class TlsSocket final : public Socket {
 public:
  TlsSocket(SSL_CTX& context, std::unique_ptr<Socket> inner, const std::string& host, bool checks_host,
            std::function<void()> on_ready)
      : inner_(std::move(inner)), host_(bare_name(host)), on_ready_(std::move(on_ready)), ssl_(SSL_new(&context)) {
    if (!ssl_ || !attach() || !expect_host(checks_host)) {
      failure_ = Error(ErrorCode::tls_failed, fmt::format("cannot start TLS: {}", take_openssl_error()));
    }
  }

  ~TlsSocket() override {
    if (failure_ || SSL_is_init_finished(ssl_.get()) != 1) return;
    SSL_shutdown(ssl_.get());
    ERR_clear_error();
  }

  Result<bool> is_connected() override {
    if (failure_) return *failure_;
    if (auto open = inner_->is_connected(); !open || !*open) return open;
    ERR_clear_error();
    if (succeeded(SSL_connect(ssl_.get()))) return true;
    if (failure_) return *failure_;
    return false;
  }

  Result<std::size_t> read(std::span<char> into, std::size_t due) override {
    std::size_t total = 0;
    ERR_clear_error();
    for (std::size_t count = 0; !failure_ && total < into.size(); total += count) {
      // OpenSSL asks for more only when it holds less than one record of what is due.
      const std::size_t here = total + SSL3_RT_MAX_PACKET_SIZE;
      inner_due_ = due > here ? due - here : 1;
      if (!succeeded(SSL_read_ex(ssl_.get(), into.data() + total, into.size() - total, &count))) break;
      has_received_data_ = true;
    }
    inner_due_ = 1;
    if (!failure_) return total;
    if (total == 0) return *failure_;
    // The bytes come first: they may say why the peer has closed.
    on_ready_();
    return total;
  }

  Result<std::size_t> write(std::string_view bytes) override {
    std::size_t total = 0;
    ERR_clear_error();
    for (std::size_t count = 0; !failure_ && total < bytes.size(); total += count) {
      if (!succeeded(SSL_write_ex(ssl_.get(), bytes.data() + total, bytes.size() - total, &count))) break;
    }
    if (failure_) return *failure_;
    return total;
  }

 private:
  static TlsSocket& owner_of(BIO* bio) { return *static_cast<TlsSocket*>(BIO_get_data(bio)); }

  static const BIO_METHOD* inner_method() {
    static const BIO_METHOD* const method = [] {
      BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "weir");
      if (made == nullptr) return made;
      BIO_meth_set_read_ex(made, [](BIO* bio, char* into, std::size_t size, std::size_t* count) {
        TlsSocket& self = owner_of(bio);
        const int status = self.relay(self.inner_->read({into, size}, self.inner_due_), bio, BIO_FLAGS_READ, *count);
        self.has_heard_peer_ |= status == 1;
        return status;
      });
      BIO_meth_set_write_ex(made, [](BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
        TlsSocket& self = owner_of(bio);
        return self.relay(self.inner_->write({bytes, size}), bio, BIO_FLAGS_WRITE, *count);
      });
      BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
      return made;
    }();
    return method;
  }

  /// Tells OpenSSL how a call of the inner socket went.
  int relay(const Result<std::size_t>& moved, BIO* bio, int direction, std::size_t& count) {
    BIO_clear_retry_flags(bio);
    count = moved ? *moved : 0;
    if (!moved) {
      inner_failure_ = moved.error();
    } else if (count == 0) {
      BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY);
    }
    return count > 0 ? 1 : 0;
  }

  bool attach() {
    BIO* bio = inner_method() != nullptr ? BIO_new(inner_method()) : nullptr;
    if (bio == nullptr) return false;
    BIO_set_data(bio, this);
    BIO_set_init(bio, 1);
    SSL* ssl = ssl_.get();
    SSL_set_bio(ssl, bio, bio);
    SSL_set_mode(ssl, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_set_options(ssl, SSL_OP_NO_RENEGOTIATION);
    SSL_set_read_ahead(ssl, 1);
    SSL_set_default_read_buffer_len(ssl, read_buffer_size);
    const auto note_request = [](SSL*, void* self) {
      static_cast<TlsSocket*>(self)->was_asked_for_certificate_ = true;
      return 1;
    };
    SSL_set_cert_cb(ssl, note_request, this);
    return true;
  }

  bool expect_host(bool checks_host) {
    const bool is_address = Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free>(a2i_IPADDRESS(host_.c_str())) != nullptr;
    if (!is_address &&
        SSL_ctrl(ssl_.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, host_.data()) != 1) {
      return false;
    }
    if (!checks_host) return true;
    X509_VERIFY_PARAM* checks = SSL_get0_param(ssl_.get());
    if (is_address) return X509_VERIFY_PARAM_set1_ip_asc(checks, host_.c_str()) == 1;
    X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    // OpenSSL takes an empty name to mean no check, and a leading dot to mean any name below it.
    return !host_.empty() && !host_.starts_with('.') && X509_VERIFY_PARAM_set1_host(checks, host_.c_str(), 0) == 1;
  }

  /// False if the call has to be repeated later, or has set `failure_`.
  bool succeeded(int status) {
    if (status == 1) return true;
    const int kind = SSL_get_error(ssl_.get(), status);
    if (kind == SSL_ERROR_WANT_READ || kind == SSL_ERROR_WANT_WRITE) return false;
    failure_ = inner_failure_ || kind != SSL_ERROR_SSL ? explain_end() : explain_refusal();
    ERR_clear_error();
    return false;
  }

  Error explain_end() const {
    Error end = inner_failure_.value_or(Error(ErrorCode::network_error, "the peer closed the connection"));
    const auto suspect = [&](std::string_view cause) {
      return Error(ErrorCode::tls_failed, fmt::format("{}; {}", end.cause(), cause)).with_recovery(Recovery::retry);
    };
    if (!has_heard_peer_) {
      return suspect("it did not answer the TLS handshake, so the listener may be plaintext (security.protocol)");
    }
    if (!has_received_data_ && was_asked_for_certificate_) return suspect(client_certificate_problem());
    return end;
  }

  Error explain_refusal() const {
    const int code = ERR_GET_REASON(ERR_peek_error());
    // A signature that does not match, as that of a CA with a new key, comes before the verdict.
    const bool is_untrusted = ERR_GET_REASON(ERR_peek_last_error()) == SSL_R_CERTIFICATE_VERIFY_FAILED;
    const std::string reason = take_openssl_error();
    // A broker that shuts down may send these two alerts.
    if (has_received_data_ || code == SSL_R_TLSV1_ALERT_INTERNAL_ERROR || code == SSL_R_TLSV1_ALERT_USER_CANCELLED) {
      return {ErrorCode::network_error, fmt::format("TLS broke off: {}", reason)};
    }
    if (is_untrusted) return {ErrorCode::tls_failed, broker_certificate_problem()};
    if (code == SSL_R_WRONG_VERSION_NUMBER) {
      return {ErrorCode::tls_failed,
              "the peer does not speak TLS, so the listener may be plaintext (security.protocol)"};
    }
    // Whatever the reason says: Kafka 2.8 garbles the alert with which it refuses a client.
    if (was_asked_for_certificate_) {
      return {ErrorCode::tls_failed, fmt::format("{}: {}", client_certificate_problem(), reason)};
    }
    return {ErrorCode::tls_failed, fmt::format("the TLS handshake failed: {}", reason)};
  }

  std::string_view client_certificate_problem() const {
    const X509* own = SSL_get_certificate(ssl_.get());
    if (own == nullptr) return "the broker asks for a client certificate, but none is set (ssl.keystore.location)";
    if (has_expired(*own)) {
      return "the client certificate has expired, and its files hold no valid one (ssl.keystore.location, "
             "ssl.certificate.location)";
    }
    return is_premature(*own) ? "the broker did not accept the client certificate, which is not valid yet"
                              : "the broker did not accept the client certificate";
  }

  std::string broker_certificate_problem() const {
    switch (const long verdict = SSL_get_verify_result(ssl_.get())) {
      case X509_V_ERR_HOSTNAME_MISMATCH:
      case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return fmt::format("the broker's TLS certificate is not for the host name or address {}", host_);
      case X509_V_ERR_CERT_HAS_EXPIRED:
        return "the broker's TLS certificate, or that of its issuer, has expired";
      case X509_V_ERR_CERT_NOT_YET_VALID:
        return "the broker's TLS certificate is not valid yet; check this machine's clock";
      default:
        return fmt::format("the broker's TLS certificate is not trusted (ssl.truststore.location): {}",
                           X509_verify_cert_error_string(verdict));
    }
  }

  std::unique_ptr<Socket> inner_;
  std::string host_;
  std::function<void()> on_ready_;
  std::size_t inner_due_ = 1;
  std::optional<Error> inner_failure_;
  std::optional<Error> failure_;
  bool has_heard_peer_ = false;
  bool was_asked_for_certificate_ = false;
  /// Under TLS 1.3 the handshake ends before the broker has judged the client's certificate. Data proves that it has.
  bool has_received_data_ = false;
  Owned<SSL, SSL_free> ssl_;
};

}  // namespace

std::unique_ptr<Socket> make_tls_socket(SSL_CTX& context, std::unique_ptr<Socket> inner, const std::string& host,
                                        bool checks_host, std::function<void()> on_ready) {
  return std::make_unique<TlsSocket>(context, std::move(inner), host, checks_host, std::move(on_ready));
}

}  // namespace weir::client
