#include "tests/support/process.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto poll_interval = 10ms;

template <class T>
T checked(T result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

int memory_file() { return ::memfd_create("weir-test", MFD_CLOEXEC); }

std::string contents(int file) {
  std::string text;
  std::array<char, 65536> chunk{};
  while (auto size = checked(::pread(file, chunk.data(), chunk.size(), static_cast<off_t>(text.size())), "pread")) {
    text.append(chunk.data(), size);
  }
  return text;
}

std::string_view tail(std::string_view text) {
  constexpr std::size_t limit = 4000;
  return text.substr(text.size() > limit ? text.size() - limit : 0);
}

std::string describe(const Command& command) { return fmt::format("`{}`", fmt::join(command.arguments, " ")); }

std::vector<std::string> environment_with(const std::map<std::string, std::string>& added) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!added.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : added) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

// A shell starts background jobs with SIGINT ignored, and the programs under test must not inherit that.
void reset_signals() {
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGPIPE}) std::signal(number, SIG_DFL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace

std::string source_path(std::string_view relative) { return fmt::format("{}/{}", WEIR_SOURCE_DIR, relative); }

std::string build_path(std::string_view relative) { return fmt::format("{}/{}", WEIR_BUILD_DIR, relative); }

Command java(const std::string& name, const std::vector<std::string>& arguments, std::string input) {
  Command lookup{.arguments = {source_path("tools/broker"), "classpath"}};
  const auto slash = name.find('/');
  const std::string main_class = slash == std::string::npos ? name : name.substr(slash + 1);
  if (slash != std::string::npos) {
    lookup.arguments.push_back("--compile=" + source_path("tests/java/" + name.substr(0, slash)));
  } else if (name.find('.') == std::string::npos) {
    lookup.arguments.push_back("--compile=" + source_path("tests/java/" + name + ".java"));
  }
  // The first call may have to download Kafka.
  std::string classpath = output_of(lookup, 30min);
  classpath.pop_back();

  Command command{.arguments = {"java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
                                "-Dfile.encoding=UTF-8", "-cp", classpath, main_class},
                  .input = std::move(input)};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return command;
}

Process::Descriptor::Descriptor(int number) : number_(checked(number, "opening a descriptor")) {}

Process::Descriptor::~Descriptor() { ::close(number_); }

Process::Process(const Command& command) : description_(describe(command)), out_(memory_file()), err_(memory_file()) {
  if (command.arguments.empty()) throw std::invalid_argument("a command needs a program");
  // Without it, threads that write to a memory file at once overwrite each other.
  for (const int file : {out_.get(), err_.get()}) checked(::fcntl(file, F_SETFL, O_APPEND), "fcntl");

  if (command.interactive) {
    // A socket rather than a pipe, because writing to a program that has ended must not raise SIGPIPE.
    std::array<int, 2> ends{};
    checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    const timeval limit{.tv_sec = process_timeout.count(), .tv_usec = 0};
    ::setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    input_.emplace(ends[0]);
    spawn(command, Descriptor(ends[1]).get());
    write(command.input);
  } else {
    const Descriptor input(memory_file());
    const auto written = checked(::pwrite(input.get(), command.input.data(), command.input.size(), 0), "pwrite");
    if (std::cmp_not_equal(written, command.input.size())) fail("has more input than fits in memory");
    spawn(command, input.get());
  }
}

void Process::spawn(const Command& command, int input) {
  // The test has other threads, so the child may not allocate.
  auto arguments = command.arguments;
  auto environment = environment_with(command.environment);
  const auto argv = c_strings(arguments);
  const auto envp = c_strings(environment);
  const std::string failure = fmt::format("cannot run {}\n", arguments.front());

  pid_ = checked(::fork(), "fork");
  // Both sides set the group, so that it exists whichever runs first.
  ::setpgid(pid_, pid_);
  if (pid_ != 0) return;

  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  reset_signals();
  ::dup2(input, STDIN_FILENO);
  ::dup2(out_.get(), STDOUT_FILENO);
  ::dup2(err_.get(), STDERR_FILENO);
  ::execvpe(argv.front(), argv.data(), envp.data());
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, failure.data(), failure.size());
  ::_exit(127);
}

Process::~Process() {
  ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
  while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

// The child is reaped only by the destructor, so until then no other process can be given its id.
std::optional<int> Process::exit_code() const {
  siginfo_t status{};
  checked(::waitid(P_PID, pid_, &status, WEXITED | WNOHANG | WNOWAIT), "waitid");
  if (status.si_pid == 0) return std::nullopt;
  return status.si_code == CLD_EXITED ? status.si_status : 128 + status.si_status;
}

void Process::signal(int number) const { ::kill(pid_, number); }

void Process::write(std::string_view text) const {
  if (!input_) fail("has no open input");
  while (!text.empty()) {
    const auto sent = ::send(input_->get(), text.data(), text.size(), MSG_NOSIGNAL);
    if (sent < 0) fail("does not read its input");
    text.remove_prefix(sent);
  }
}

void Process::close_input() { input_.reset(); }

std::string Process::out() const { return contents(out_.get()); }

std::string Process::err() const { return contents(err_.get()); }

void Process::wait_for_output(std::string_view text, std::chrono::milliseconds timeout) const {
  const auto deadline = Clock::now() + timeout;
  while (true) {
    const bool ended = !running();
    if (out().find(text) != std::string::npos || err().find(text) != std::string::npos) return;
    if (ended) fail(fmt::format("ended without writing \"{}\"", text));
    if (Clock::now() > deadline) fail(fmt::format("did not write \"{}\" in {} ms", text, timeout.count()));
    std::this_thread::sleep_for(poll_interval);
  }
}

Outcome Process::wait(std::chrono::milliseconds timeout) const {
  const auto deadline = Clock::now() + timeout;
  while (true) {
    if (const auto code = exit_code()) return {.exit_code = *code, .out = out(), .err = err()};
    if (Clock::now() > deadline) fail(fmt::format("did not end in {} ms", timeout.count()));
    std::this_thread::sleep_for(poll_interval);
  }
}

void Process::fail(std::string_view what) const {
  throw std::runtime_error(fmt::format("{} {}\nstdout: {}\nstderr: {}", description_, what, tail(out()), tail(err())));
}

Outcome run(const Command& command, std::chrono::milliseconds timeout) { return Process(command).wait(timeout); }

std::string output_of(const Command& command, std::chrono::milliseconds timeout) {
  Outcome outcome = run(command, timeout);
  if (outcome.exit_code != 0) {
    throw std::runtime_error(fmt::format("{} exited with {}\nstdout: {}\nstderr: {}", describe(command),
                                         outcome.exit_code, tail(outcome.out), tail(outcome.err)));
  }
  return std::move(outcome.out);
}

}  // namespace weir::test
