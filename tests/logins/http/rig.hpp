#pragma once

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "client/src/host/host.hpp"
#include "client/src/host/transport.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {

/// While this lives, the clocks of its thread, and of those that Weir starts from there, move only when told to.
class HeldClock final : public client::Host {
 public:
  /// 2030-01-01T00:00:00Z.
  static constexpr Timestamp start = 1'893'456'000'000;

  HeldClock() = default;
  HeldClock(const HeldClock&) = delete;
  HeldClock& operator=(const HeldClock&) = delete;
  ~HeldClock() { client::host_of_this_thread = outer_; }

  /// Thread-safe.
  void advance(client::Millis span) { passed_ms_ += span.count(); }
  /// From now on, a thread that waits moves the clocks to its deadline.
  void skip_waits(bool skips) { skips_waits_ = skips; }

  client::Time now() override { return client::Time(client::Millis(passed_ms_)); }
  client::Time boot_time() override { return now(); }
  client::Time coarse_time() override { return now(); }
  Timestamp wall_time() override { return start + passed_ms_; }
  void wait(const Word& word, std::uint32_t seen, client::Time deadline) override {
    if (skips_waits_ && deadline != client::never) return advance(std::chrono::ceil<client::Millis>(deadline - now()));
    outer_->wait(word, seen, client::never);
  }
  std::unique_ptr<client::StartedThread> start_thread(client::ThreadOptions options,
                                                      std::function<void()> body) override {
    return outer_->start_thread(std::move(options), [this, run = std::move(body)] {
      client::host_of_this_thread = this;
      run();
    });
  }

  std::uint64_t random() override { return outer_->random(); }
  std::int32_t next_serial_number() override { return outer_->next_serial_number(); }
  void wake(const Word* word) override { outer_->wake(word); }
  void yield() override {}
  Result<std::unique_ptr<client::Transport>> open_transport() override { return outer_->open_transport(); }
  Result<client::Addresses> look_up(const std::string& name) override { return outer_->look_up(name); }
  client::Disk& disk() override { return outer_->disk(); }

 private:
  std::atomic<std::int64_t> passed_ms_ = 0;
  std::atomic<bool> skips_waits_ = false;
  client::Host* outer_ = std::exchange(client::host_of_this_thread, this);
};

/// Changes the environment for as long as it lives.
class ScopedVariables {
 public:
  ScopedVariables() = default;
  ScopedVariables(const ScopedVariables&) = delete;
  ScopedVariables& operator=(const ScopedVariables&) = delete;
  ~ScopedVariables() {
    for (const auto& [name, value] : before_) put(name, value);
  }

  /// Nothing unsets it.
  void set(const std::string& name, const std::optional<std::string>& value) {
    const char* const old = std::getenv(name.c_str());
    before_.emplace(name, old == nullptr ? std::nullopt : std::optional<std::string>(old));
    put(name, value);
  }

 private:
  static void put(const std::string& name, const std::optional<std::string>& value) {
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

  std::map<std::string, std::optional<std::string>> before_;
};

class ScratchFiles {
 public:
  std::string path(const std::string& name) const { return directory_.path() / name; }

  /// Returns the path.
  std::string write(const std::string& name, const std::string& content) const {
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

  /// Makes `name`.key and `name`.pem, which is its own authority.
  void certify(const std::string& name, const std::string& alternative_name = "IP:127.0.0.1") const {
    output_of({{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
                "/CN=" + name, "-addext", "subjectAltName=" + alternative_name, "-keyout", path(name + ".key"), "-out",
                path(name + ".pem")}});
  }

 private:
  TemporaryDirectory directory_;
};

/// The message of a failure with that code.
template <class T>
std::string failure_of(const Result<T>& result, ErrorCode code) {
  REQUIRE(!result);
  CAPTURE(result.error().message());
  CHECK(result.error().code() == code);
  CHECK_THAT(result.error().message(), !mentions("hunter2"));
  return result.error().message();
}

}  // namespace weir::test
