#include "logins/src/aws/process.hpp"

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <optional>
#include <system_error>

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/src/host/host.hpp"

namespace weir::logins::aws {
namespace {

Error cannot_run(int number) {
  return {ErrorCode::service_unavailable, "cannot run it: " + std::generic_category().message(number)};
}

/// The shell leads a process group, so that all that it starts can be ended.
Result<pid_t> spawn_shell(std::string command, int output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // Its complaints may hold secrets, and the program's own go to a log.
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  std::string shell = "/bin/sh";
  std::string option = "-c";
  const std::array<char*, 4> arguments{shell.data(), option.data(), command.data(), nullptr};
  pid_t child = 0;
  const int refusal = posix_spawn(&child, shell.c_str(), &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (refusal != 0) return cannot_run(refusal);
  return child;
}

/// Appends what has been written so far. False once no more can come.
bool drain(int input, std::string& output) {
  std::array<char, 4'096> chunk{};
  while (output.size() <= max_text_bytes) {
    const ssize_t size = read(input, chunk.data(), chunk.size());
    if (size <= 0) return size < 0;
    output.append(chunk.data(), static_cast<std::size_t>(size));
  }
  return false;
}

/// Reads until the shell has ended, which may be long before an agent that it has started closes the pipe.
Result<std::string> collect(pid_t child, int input, const std::stop_token& stop) {
  constexpr int tick_ms = 20;
  const client::Time deadline = client::after(client::host().now(), std::chrono::minutes(1));
  std::string output;
  pollfd watched{input, POLLIN, 0};
  std::optional<Error> failure;
  while (!failure) {
    poll(&watched, 1, tick_ms);
    int status = 0;
    // It fails in a program that reaps its children itself, and then the output decides.
    const bool has_ended = waitpid(child, &status, WNOHANG) != 0;
    if (!drain(input, output)) watched.fd = -1;
    if (has_ended && status == 0) return output;
    if (has_ended) {
      const int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
      // The shell's codes for a command that is not there or not executable.
      return Error(code == 126 || code == 127 ? ErrorCode::service_refused : ErrorCode::service_unavailable,
                   fmt::format("it ended with status {}; run it by hand to see why", code));
    }
    if (output.size() > max_text_bytes) failure = Error(ErrorCode::service_refused, "it wrote more than 1 MiB");
    if (client::host().now() >= deadline) failure = Error(ErrorCode::service_unavailable, "it ran for over a minute");
    if (stop.stop_requested()) failure = Error(ErrorCode::cancelled, "a stop was requested");
  }
  kill(-child, SIGKILL);
  waitpid(child, nullptr, 0);
  return *failure;
}

}  // namespace

Result<Credentials> run_credential_process(const std::string& command, const std::stop_token& stop) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return cannot_run(errno);
  const absl::Cleanup close_input = [&ends] { close(ends[0]); };
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  const Result<pid_t> child = spawn_shell(command, ends[1]);
  close(ends[1]);
  if (!child) return child.error();

  const Result<std::string> output = collect(*child, ends[0], stop);
  if (!output) return output.error();
  const Fields answer = parse_json_fields(*output).value_or(Fields());
  if (field(answer, "Version") != "1")
    return Error(ErrorCode::service_refused, R"(it must write JSON with "Version": 1)");
  return credentials_in(answer);
}

}  // namespace weir::logins::aws
