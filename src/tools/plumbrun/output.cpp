#include "tools/plumbrun/output.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace plumb::run {
namespace {

bool streams_coincide() {
  struct stat output {};
  struct stat errors {};
  return ::fstat(STDOUT_FILENO, &output) == 0 && ::fstat(STDERR_FILENO, &errors) == 0 &&
         output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

}  // namespace

void OutputRelay::add(int rank, int stream, core::Descriptor pipe) {
  sources_.push_back({rank, stream, std::move(pipe), {}});
}

core::Status OutputRelay::start() {
  one_sink_ = streams_coincide();
  PLUMB_LET(event, core::Descriptor::from(::eventfd(0, EFD_CLOEXEC), "eventfd"));
  stop_ = std::move(event);
  thread_ = std::async(std::launch::async, [this] { run(); });
  return {};
}

void OutputRelay::stop() const {
  if (stop_) ::eventfd_write(stop_.get(), 1);
}

bool OutputRelay::await_end(std::chrono::milliseconds limit) const {
  return !thread_.valid() || thread_.wait_for(limit) == std::future_status::ready;
}

core::Status OutputRelay::finish() {
  if (!thread_.valid()) return {};
  stop();
  std::exchange(thread_, {}).wait();
  for (const Outlet& sink : sinks_) {
    // A reader that has had enough, like head(1), is no failure.
    if (sink.error != 0 && sink.error != EPIPE) {
      return core::fail(core::Code::system, "cannot write the job's output: {}",
                        std::generic_category().message(sink.error));
    }
  }
  return {};
}

void OutputRelay::report(std::string_view line) {
  const bool mid_line = std::exchange(sink_of(STDERR_FILENO).open_line, nullptr) != nullptr;
  write(STDERR_FILENO, fmt::format("{}plumbrun: {}\n", mid_line ? "\n" : "", line));
}

void OutputRelay::run() {
  std::vector<pollfd> watched(sources_.size() + 1, {stop_.get(), POLLIN, 0});
  while (watched.back().revents == 0) {
    bool any_open = false;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      watched[i].fd = sources_[i].pipe.get();  // poll skips -1.
      any_open = any_open || sources_[i].pipe;
    }
    if (!any_open) return;
    if (::poll(watched.data(), watched.size(), -1) < 0) continue;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      if (watched[i].revents != 0) read_from(sources_[i]);
    }
  }
  // A process that escaped the job may write for ever, so only what is there now is read.
  for (Source& source : sources_) {
    int waiting = 0;
    if (source.pipe) ::ioctl(source.pipe.get(), FIONREAD, &waiting);
    while (waiting > 0 && source.pipe) waiting -= static_cast<int>(read_from(source));
    close(source);
  }
}

std::size_t OutputRelay::read_from(Source& source) {
  std::array<char, 64 * core::kKiB> chunk;
  const ssize_t got = ::read(source.pipe.get(), chunk.data(), chunk.size());
  // Closing passes a broken stream on to the rank, as if it had written there itself.
  if (got <= 0 || sink_of(source.stream).error != 0) {
    close(source);
    return 0;
  }
  const std::string_view fresh(chunk.data(), static_cast<std::size_t>(got));
  const std::size_t before = source.held.size();
  source.held += fresh;
  // A lone rank's lines cannot be mixed up, so its prompts and progress bars show at once.
  if (const std::size_t last = fresh.rfind('\n'); last != std::string_view::npos && !alone_) {
    pass_on(source, before + last + 1);
  } else if (alone_ || source.held.size() > kMaxOutputLine) {
    pass_on(source, source.held.size());
  }
  return fresh.size();
}

void OutputRelay::close(Source& source) {
  pass_on(source, source.held.size());
  source.pipe = {};
}

void OutputRelay::pass_on(Source& source, std::size_t length) {
  if (length == 0) return;
  const Source*& open_line = sink_of(source.stream).open_line;
  bool at_start = open_line == nullptr;
  std::string text;
  if (!at_start && open_line->rank != source.rank) {
    text += '\n';
    at_start = true;
  }
  for (std::string_view rest(source.held.data(), length); !rest.empty();) {
    if (at_start && tagged_) text += fmt::format("[{}] ", source.rank);
    const std::size_t line = std::min(rest.find('\n'), rest.size() - 1) + 1;
    text += rest.substr(0, line);
    rest.remove_prefix(line);
    at_start = text.back() == '\n';
  }
  open_line = at_start ? nullptr : &source;
  source.held.erase(0, length);
  write(source.stream, text);
}

void OutputRelay::write(int stream, std::string_view text) {
  int& error = sink_of(stream).error;
  while (!text.empty() && error == 0) {
    const ssize_t written = ::write(stream, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd room{stream, POLLOUT, 0};
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      error = errno;
    }
  }
}

OutputRelay::Outlet& OutputRelay::sink_of(int stream) {
  return sinks_[stream == STDOUT_FILENO || one_sink_ ? 0 : 1];
}

}  // namespace plumb::run
