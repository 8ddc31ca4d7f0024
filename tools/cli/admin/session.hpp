#pragma once

#include <chrono>
#include <functional>
#include <stop_token>

#include <weir/admin.hpp>

#include "tools/cli/client_options.hpp"
#include "tools/cli/report.hpp"

namespace weir::cli {

/// What the commands that inspect or manage a cluster take. Each uses those that apply to it.
struct AdminOptions {
  ClientOptions client{.timeout = std::chrono::seconds(15)};
  bool json = false;
  /// Otherwise a command that deletes or resets only shows its plan.
  bool execute = false;
  bool watch = false;
  std::chrono::duration<double> watch_interval{2};
};

/// One such command's way to the cluster and to the user. Failures throw.
class Session {
 public:
  Session(const AdminOptions& options, std::stop_token stop);

  const ClientConfig& config() const { return config_; }
  Admin& admin() { return admin_; }
  Wait wait() const { return {options_.client.timeout, stop_}; }
  bool executes() const { return options_.execute; }

  /// False if nobody reads the output any more.
  bool print(const Report& report) const;

  /// Prints what `describe` returns: once, or with `--watch` until a stop is requested or the output is closed.
  void watch(const std::function<Report()>& describe) const;

  /// Prints the plan, and with `--execute` then calls `act`.
  void carry_out(Report plan, const std::function<void()>& act) const;

 private:
  bool pause() const;

  const AdminOptions& options_;
  std::stop_token stop_;
  ClientConfig config_;
  Admin admin_;
};

}  // namespace weir::cli
