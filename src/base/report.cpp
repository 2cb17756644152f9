#include "base/report.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <mutex>
#include <set>
#include <string>
#include <thread>

namespace plumb::core {

void report_line(std::string_view line) {
  fmt::memory_buffer text;  // A line of usual length needs no heap.
  fmt::format_to(std::back_inserter(text), "{}\n", line);
  while (::write(STDERR_FILENO, text.data(), text.size()) < 0 && errno == EINTR) {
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
