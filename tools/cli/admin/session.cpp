#include "tools/cli/admin/session.hpp"

#include <cstdio>
#include <thread>
#include <utility>

#include <unistd.h>

#include "tools/cli/json.hpp"
#include "tools/cli/standard_streams.hpp"

namespace weir::cli {

Session::Session(const AdminOptions& options, std::stop_token stop)
    : options_(options),
      stop_(std::move(stop)),
      config_(load_config<ClientConfig>(options.client.properties)),
      admin_(Admin::open(config_).value()) {}

bool Session::print(const Report& report) const {
  return write_output(options_.json ? to_json(report) + "\n" : to_text(report), stop_);
}

void Session::watch(const std::function<Report()>& describe) const {
  Report report = describe();
  if (!options_.watch) {
    print(report);
    return;
  }
  const bool redraws = !options_.json && ::isatty(STDOUT_FILENO) != 0;
  const auto show = [&] {
    if (redraws) write_output("\x1b[H\x1b[2J", stop_);
    if (print(report) && !redraws && !options_.json) write_output("\n", stop_);
  };
  show();
  while (pause()) {
    try {
      report = describe();
      show();
    } catch (const Exception& failure) {
      if (stop_.stop_requested()) return;
      if (failure.error().code() != ErrorCode::timed_out) throw;
      std::fprintf(stderr, "weir: retrying: %s\n", failure.what());
    }
  }
}

/// False if a stop is requested or the output is closed meanwhile.
bool Session::pause() const {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  while (!stop_.stop_requested() && write_output({}, stop_)) {
    if (Clock::now() - start >= options_.watch_interval) return true;
    std::this_thread::sleep_for(tick);
  }
  return false;
}

void Session::carry_out(Report plan, const std::function<void()>& act) const {
  plan.fields.emplace_back("dry_run", !options_.execute);
  print(plan);
  if (!options_.execute) {
    std::fputs("weir: nothing was changed; add --execute to carry out this plan\n", stderr);
    return;
  }
  act();
  std::fputs("weir: done\n", stderr);
}

}  // namespace weir::cli
