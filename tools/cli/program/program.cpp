#include "tools/cli/program/program.hpp"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <exception>
#include <string>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <weir/text.hpp>

#include "tools/cli/program/simple_program.hpp"

namespace weir::program {
namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;

/// Waits for signals on a thread of its own, since a handler may not request a stop.
class SignalWatcher {
 public:
  SignalWatcher() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    // Threads started from now on inherit the mask, which leaves the signals to the watcher.
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    thread_ = std::jthread([this](const std::stop_token& finished) { watch(finished); });
  }
  SignalWatcher(const SignalWatcher&) = delete;
  SignalWatcher& operator=(const SignalWatcher&) = delete;
  ~SignalWatcher() {
    thread_.request_stop();
    pthread_kill(thread_.native_handle(), SIGINT);
  }

  std::stop_token token() const { return stop_.get_token(); }

 private:
  void watch(const std::stop_token& finished) {
    using Clock = std::chrono::steady_clock;
    Clock::time_point first_signal;
    int signal = 0;
    while (sigwait(&signals_, &signal) == 0 && !finished.stop_requested()) {
      if (stop_.request_stop()) first_signal = Clock::now();
      // timeout(1) and some supervisors signal both the process and its group, which is not impatience.
      if (Clock::now() - first_signal < std::chrono::seconds(1)) continue;
      std::signal(signal, SIG_DFL);
      pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
      std::raise(signal);
    }
  }

  sigset_t signals_{};
  std::stop_source stop_;
  std::jthread thread_;
};

/// A socket would otherwise get the number of a closed standard stream, and with it the program's input or output.
/// The stand-in is opened the wrong way round, so that using it fails as before.
void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

int fail(const CLI::App& app, std::string cause, int status) {
  std::ranges::replace(cause, '\n', ' ');
  std::fprintf(stderr, "%s: %s\n", app.get_name().c_str(), printable(cause).c_str());
  return status;
}

/// The parser repeats the arguments that it does not expect, and a URL among them may have a password.
std::string without_logins(std::string text) {
  for (std::size_t at = text.rfind('@'); at != std::string::npos; at = text.rfind('@', at)) {
    const std::size_t word = text.rfind(' ', at) + 1;
    if (text.find(':', word) < at) text.replace(word, at - word, "...");
    if (word == 0) break;
    at = word - 1;
  }
  return text;
}

void add_option(CLI::App& app, const Option& option) {
  if (auto* const* port = std::get_if<std::uint16_t*>(&option.value)) {
    app.add_option(option.name, **port, option.help)->capture_default_str()->check(CLI::Range(1, 65'535));
  } else {
    std::string& text = *std::get<std::string*>(option.value);
    app.add_option(option.name, text, option.help)->capture_default_str()->required(text.empty());
  }
}

}  // namespace

void add_client_options(CLI::App& app, Properties& properties, std::function<void(const Error&)> on_bad_file) {
  const auto load_each = [&properties, report = std::move(on_bad_file)](const CLI::results_t& paths) {
    for (const std::string& path : paths) {
      const Result<Properties> loaded = Properties::load(path);
      if (!loaded && report) {
        report(loaded.error());
      } else {
        properties.set_all(loaded.value());
      }
    }
    return true;
  };
  // Options take effect in the order in which they are added, so the next two win over a file.
  app.add_option("-F", load_each, "Read configuration keys from a properties file; may be repeated")
      ->type_name("FILE")
      ->take_all();

  const auto set_servers = [&properties](const std::string& servers) {
    properties.set("bootstrap.servers", servers, "-b");
  };
  app.add_option_function<std::string>("-b,--bootstrap-server", set_servers, "Brokers to ask first")
      ->type_name("HOST:PORT[,...]");

  const auto set_each = [&properties](const CLI::results_t& settings) {
    for (const std::string& setting : settings) {
      const std::size_t equals = setting.find('=');
      // The text stays out of the message, because it may be a secret.
      if (equals == 0 || equals == std::string::npos) throw CLI::ValidationError("-X", "expected key=value");
      properties.set(setting.substr(0, equals), setting.substr(equals + 1), "-X");
    }
    return true;
  };
  app.add_option("-X", set_each, "Set a configuration key; may be repeated")->type_name("KEY=VALUE")->take_all();
}

int run(CLI::App& app, int argc, const char* const* argv, const std::function<void(std::stop_token)>& body) {
  reserve_standard_streams();
  std::signal(SIGPIPE, SIG_IGN);
  try {
    app.parse(argc, argv);
    const SignalWatcher signals;
    body(signals.token());
    return 0;
  } catch (const CLI::Success& request_for_help) {
    return app.exit(request_for_help);
  } catch (const CLI::ParseError& error) {
    return fail(app, without_logins(error.what()) + " (see --help)", usage_status);
  } catch (const std::exception& error) {
    return fail(app, error.what(), failure_status);
  }
}

int run(const Usage& usage, Properties& properties, int argc, const char* const* argv,
        const std::function<void(std::stop_token)>& body) {
  CLI::App app(usage.summary, usage.name);
  add_client_options(app, properties);
  for (const Option& option : usage.options) add_option(app, option);
  return run(app, argc, argv, body);
}

}  // namespace weir::program
