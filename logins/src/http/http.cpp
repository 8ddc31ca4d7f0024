#include "logins/src/http/http.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <optional>

#include <absl/cleanup/cleanup.h>
#include <curl/curl.h>
#include <fmt/core.h>

#include "client/src/security/openssl.hpp"
#include "client/src/security/tls_context.hpp"

namespace weir::http {
namespace {

using client::Owned;
using CurlText = Owned<char, curl_free>;

/// What curl's callbacks work on.
struct Transfer {
  const Request& request;
  const SslConfig& ssl;
  Response response{};
  /// Why a callback has ended the transfer.
  std::optional<Error> failure{};
};

std::size_t on_body(char* bytes, std::size_t /*one*/, std::size_t size, void* opaque) {
  auto& transfer = *static_cast<Transfer*>(opaque);
  const std::size_t limit = transfer.request.max_response_bytes;
  if (size > limit - transfer.response.body.size()) {
    transfer.failure = Error(ErrorCode::service_refused, fmt::format("its answer has more than {} bytes", limit));
    return 0;
  }
  transfer.response.body.append(bytes, size);
  return size;
}

CURLcode on_tls_context(CURL* /*easy*/, void* context, void* opaque) {
  auto& transfer = *static_cast<Transfer*>(opaque);
  const Result<void> configured = client::configure_tls(*static_cast<ssl_ctx_st*>(context), transfer.ssl);
  if (configured) return CURLE_OK;
  transfer.failure = configured.error();
  return CURLE_ABORTED_BY_CALLBACK;
}

/// Weir sets up OpenSSL itself, so that stores and checks are the same as for brokers.
Result<void> use_tls_of(CURL* easy, Transfer& transfer) {
  const SslConfig& ssl = transfer.ssl;
  curl_easy_setopt(easy, CURLOPT_CAINFO, nullptr);
  curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, ssl.certificate_verification ? 1L : 0L);
  curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, ssl.certificate_verification && ssl.endpoint_identification ? 2L : 0L);
  curl_easy_setopt(easy, CURLOPT_SSL_CTX_DATA, &transfer);
  if (curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, on_tls_context) == CURLE_OK) return {};
  return Error(ErrorCode::invalid_config, "this libcurl was not built with OpenSSL");
}

Result<Owned<curl_slist, curl_slist_free_all>> header_list(const Request& request) {
  // Otherwise curl waits for leave to send a large body.
  Owned<curl_slist, curl_slist_free_all> list(curl_slist_append(nullptr, "Expect:"));
  for (const auto& [name, value] : request.headers) {
    const std::string line = fmt::format("{}: {}", name, value);
    if (std::ranges::any_of(line, [](char c) { return c == '\r' || c == '\n' || c == '\0'; })) {
      return Error(ErrorCode::invalid_config, fmt::format("the header {} would hold a line break", name));
    }
    if (!list || curl_slist_append(list.get(), line.c_str()) == nullptr) throw std::bad_alloc();
  }
  return list;
}

/// Empty on a stop.
std::optional<CURLcode> perform(CURL* easy, const std::stop_token& stop) {
  const Owned<CURLM, curl_multi_cleanup> multi(curl_multi_init());
  if (!multi || curl_multi_add_handle(multi.get(), easy) != CURLM_OK) return CURLE_OUT_OF_MEMORY;
  const absl::Cleanup remove = [&] { curl_multi_remove_handle(multi.get(), easy); };
  const std::stop_callback on_stop(stop, [&] { curl_multi_wakeup(multi.get()); });
  while (!stop.stop_requested()) {
    int count = 0;
    if (curl_multi_perform(multi.get(), &count) != CURLM_OK) return CURLE_OUT_OF_MEMORY;
    if (const CURLMsg* done = curl_multi_info_read(multi.get(), &count)) return done->data.result;
    constexpr int longest_wait_ms = 1000;
    curl_multi_poll(multi.get(), nullptr, 0, longest_wait_ms, nullptr);
  }
  return std::nullopt;
}

ErrorCode code_of(CURLcode code, std::string_view detail) {
  // With TLS 1.3, a server's refusal of the client's certificate arrives as an alert in place of the response.
  const auto says = [detail](std::string_view words) { return detail.find(words) != std::string_view::npos; };
  const bool is_refusal = (code == CURLE_SSL_CONNECT_ERROR || code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR) &&
                          ((says(" alert ") && !says("internal error")) || says("wrong version number"));
  return code == CURLE_PEER_FAILED_VERIFICATION || is_refusal ? ErrorCode::tls_failed : ErrorCode::service_unavailable;
}

Result<Response> exchange(const Request& request, const std::stop_token& stop) {
  const auto headers = header_list(request);
  if (!headers) return headers.error();
  const SslConfig default_ssl;
  Transfer transfer{request, request.ssl != nullptr ? *request.ssl : default_ssl};
  std::array<char, CURL_ERROR_SIZE> detail{};

  const Owned<CURL, curl_easy_cleanup> handle(curl_easy_init());
  CURL* const easy = handle.get();
  if (easy == nullptr) return Error(ErrorCode::system_error, "cannot set up libcurl");
  if (auto secured = use_tls_of(easy, transfer); !secured) return secured.error();
  curl_easy_setopt(easy, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
  // Otherwise a stop or a timeout waits for a name lookup that hangs.
  curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "weir");
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers->get());
  curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(request.connect_timeout.count()));
  curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &transfer);
  // A proxy's loopback is not this machine's.
  if (request.bypasses_proxy || parse_url(request.url)->is_loopback()) curl_easy_setopt(easy, CURLOPT_NOPROXY, "*");
  if (request.method != "GET") {
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request.body.data());
  }

  const std::optional<CURLcode> code = perform(easy, stop);
  if (!code) return Error(ErrorCode::cancelled, "the request was stopped");
  if (transfer.failure) return *transfer.failure;
  if (*code != CURLE_OK) {
    const std::string cause = detail[0] != '\0' ? detail.data() : curl_easy_strerror(*code);
    return Error(code_of(*code, cause), cause);
  }
  long status = 0;
  curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
  transfer.response.status = static_cast<int>(status);
  return std::move(transfer.response);
}

}  // namespace

Result<Response> send(const Request& request, const std::stop_token& stop) {
  const Result<std::string> place = shown(request.url);
  if (!place) return place.error();
  auto response = exchange(request, stop);
  if (!response) return response.error().with_context(*place);
  return response;
}

Result<std::string> shown(const std::string& url) {
  const Error refusal(ErrorCode::invalid_config, "it is not a URL that starts with http:// or https://");
  const Owned<CURLU, curl_url_cleanup> parsed(curl_url());
  if (url.find('\0') != std::string::npos || curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) {
    return refusal;
  }
  for (const CURLUPart secret : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY, CURLUPART_FRAGMENT}) {
    curl_url_set(parsed.get(), secret, nullptr, 0);
  }
  char* text = nullptr;
  if (curl_url_get(parsed.get(), CURLUPART_URL, &text, 0) != CURLUE_OK) return refusal;
  std::string result = CurlText(text).get();
  if (!result.starts_with("http://") && !result.starts_with("https://")) return refusal;
  return result;
}

Result<Url> parse_url(const std::string& url) {
  const Result<std::string> plain = shown(url);
  if (!plain) return plain.error();
  const Owned<CURLU, curl_url_cleanup> parsed(curl_url());
  curl_url_set(parsed.get(), CURLUPART_URL, plain->c_str(), 0);
  const auto part = [&parsed](CURLUPart which) {
    char* text = nullptr;
    return curl_url_get(parsed.get(), which, &text, 0) == CURLUE_OK ? std::string(CurlText(text).get()) : "";
  };
  return Url{plain->starts_with("https"), part(CURLUPART_HOST), part(CURLUPART_PORT), part(CURLUPART_PATH)};
}

bool Url::is_loopback() const {
  const bool is_address = host.find_first_not_of("0123456789.") == std::string::npos;
  return host == "localhost" || host == "[::1]" || (is_address && host.starts_with("127."));
}

std::string form(const Pairs& fields) {
  std::string text;
  for (const auto& [name, value] : fields) {
    if (!value.empty()) text += fmt::format("{}{}={}", text.empty() ? "" : "&", escape(name), escape(value));
  }
  return text;
}

std::string escape(std::string_view text) {
  // To curl, a length of 0 means a C string.
  if (text.empty()) return {};
  const CurlText escaped(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
  if (!escaped) throw std::bad_alloc();
  return escaped.get();
}

std::string unescape(std::string_view text) {
  if (text.empty()) return {};
  int size = 0;
  const CurlText plain(curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size));
  if (!plain) throw std::bad_alloc();
  return {plain.get(), static_cast<std::size_t>(size)};
}

}  // namespace weir::http
