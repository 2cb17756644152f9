#include "base/report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <set>
#include <string>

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

}  // namespace plumb::core
