#include "tools/cli/standard_streams.hpp"

#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weir::cli {
namespace {

/// What happened to the descriptor within the timeout.
int events_of(int descriptor, short wanted, std::chrono::milliseconds timeout) {
  pollfd entry{.fd = descriptor, .events = wanted, .revents = 0};
  return ::poll(&entry, 1, static_cast<int>(timeout.count())) > 0 ? entry.revents : 0;
}

bool is_transient(int code) { return code == EINTR || code == EAGAIN; }

[[noreturn]] void throw_unreadable(const std::string& name, int code) {
  throw std::system_error(code, std::generic_category(), "cannot read " + name);
}

/// The most that one write takes without blocking, once the output is reported writable.
std::size_t write_limit() {
  struct stat status{};
  return ::fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) ? SSIZE_MAX : PIPE_BUF;
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe would wait for its writer.
Input::Input(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      descriptor_(path == "-" ? STDIN_FILENO : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw_unreadable(name_, errno);
}

Input::~Input() {
  if (descriptor_ != STDIN_FILENO) ::close(descriptor_);
}

void Input::check(const std::string& path) {
  if (path == "-") return;
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || ::access(path.c_str(), R_OK) != 0) throw_unreadable(path, errno);
  if (S_ISDIR(status.st_mode)) throw_unreadable(path, EISDIR);
}

bool Input::read(std::string& out) const {
  if (events_of(descriptor_, POLLIN, tick) == 0) return true;
  std::array<char, 64 << 10> chunk;
  const ssize_t count = ::read(descriptor_, chunk.data(), chunk.size());
  if (count < 0 && !is_transient(errno)) throw_unreadable(name_, errno);
  if (count > 0) out.append(chunk.data(), count);
  return count != 0;
}

bool write_output(std::string_view bytes, const std::stop_token& stop) {
  static const std::size_t limit = write_limit();
  if (bytes.empty()) return (events_of(STDOUT_FILENO, 0, {}) & POLLERR) == 0;
  while (!bytes.empty()) {
    if (events_of(STDOUT_FILENO, POLLOUT, tick) == 0) {
      if (stop.stop_requested()) return false;
      continue;
    }
    const std::string_view chunk = bytes.substr(0, limit);
    const ssize_t count = ::write(STDOUT_FILENO, chunk.data(), chunk.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EPIPE) {
      return false;
    } else if (!is_transient(errno)) {
      throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
    }
  }
  return true;
}

}  // namespace weir::cli
