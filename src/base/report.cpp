#include "base/report.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <mutex>
#include <set>
#include <string>
#include <thread>

namespace plumb::core {

void report_line(std::string_view line) {
  char newline = '\n';
  // writev() only reads the pieces. Joining them would need the heap, which may be exhausted.
  const std::array<iovec, 2> pieces{{{const_cast<char*>(line.data()), line.size()}, {&newline, 1}}};
  while (::writev(STDERR_FILENO, pieces.data(), pieces.size()) < 0 && errno == EINTR) {
  }
}

void warn_once(std::string_view text) {
  static std::mutex mutex;
  // Never destroyed: a program may call plumb from its exit handlers.
  static auto& given = *new std::set<std::string, std::less<>>;
  const std::lock_guard lock(mutex);
  if (given.emplace(text).second) report_line(fmt::format("plumb: warning: {}", text));
}

void await_reader(int fd) {
  struct stat file {};
  if (::fstat(fd, &file) != 0 || !S_ISFIFO(file.st_mode)) return;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  int unread = 0;
  while (::ioctl(fd, FIONREAD, &unread) == 0 && unread > 0 &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace plumb::core
