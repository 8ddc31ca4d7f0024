#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

namespace weir::test {

inline constexpr std::chrono::seconds process_timeout{120};

/// A file of the repository: `source_path("tools/broker")`.
std::string source_path(std::string_view relative);
/// A file of this build: `build_path("bin/weir")`.
std::string build_path(std::string_view relative);

struct Command {
  /// The program, looked up in PATH unless it has a slash, and its arguments. No shell is involved.
  std::vector<std::string> arguments{};
  /// All of its standard input.
  std::string input{};
  /// Added to the test's own environment.
  std::map<std::string, std::string> environment{};
  /// Keeps standard input open after `input`, for `Process::write()`.
  bool interactive = false;
};

/// The command that runs the class `name` of tests/java/<name>.java with Kafka's jars, compiled on first use.
/// "folder/Name" compiles all of tests/java/folder/ and runs its class `Name`.
/// A name with dots is one of Kafka's own classes, such as "org.apache.kafka.tools.VerifiableConsumer".
Command java(const std::string& name, const std::vector<std::string>& arguments = {}, std::string input = {});

struct Outcome {
  /// 128 plus the signal's number if one ended the program, as in a shell.
  int exit_code = 0;
  std::string out{};
  std::string err{};
};

/// A program that runs beside the test. Its output is kept whole, so it never blocks on writing.
/// Every failure, a timeout too, throws with the command and what it has written.
class Process {
 public:
  /// The program is killed if the calling thread ends first, so that a crashed test leaves nothing behind.
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Kills the program and its process group, and reaps it.
  ~Process();

  pid_t pid() const { return pid_; }
  bool running() const { return !exit_code(); }
  /// Does nothing if the program has ended.
  void signal(int number) const;

  /// These two require an interactive command.
  void write(std::string_view text) const;
  void close_input();

  /// Everything written so far.
  std::string out() const;
  std::string err() const;

  /// Returns once standard output or standard error contains `text`. Throws if the program ends without that.
  void wait_for_output(std::string_view text, std::chrono::milliseconds timeout = process_timeout) const;
  Outcome wait(std::chrono::milliseconds timeout = process_timeout) const;

 private:
  class Descriptor {
   public:
    /// Throws with `errno` if `number` is negative.
    explicit Descriptor(int number);
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    int get() const { return number_; }

   private:
    int number_;
  };

  void spawn(const Command& command, int input);
  std::optional<int> exit_code() const;
  [[noreturn]] void fail(std::string_view what) const;

  std::string description_;
  Descriptor out_;
  Descriptor err_;
  std::optional<Descriptor> input_;
  pid_t pid_ = -1;
};

/// Runs a program to its end: `run({.arguments = {"kcat", "-P", ...}, .input = "a\nb\n"})`.
Outcome run(const Command& command, std::chrono::milliseconds timeout = process_timeout);

/// Runs a program and returns its standard output. Throws unless it exits with 0.
std::string output_of(const Command& command, std::chrono::milliseconds timeout = process_timeout);

}  // namespace weir::test
