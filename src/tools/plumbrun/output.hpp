#pragma once

#include <array>
#include <chrono>
#include <future>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"

namespace plumb::run {

// A longer line is passed on in pieces.
inline constexpr std::size_t kMaxOutputLine = core::kMiB;

// Copies the ranks' output to plumbrun's own, in whole lines. It has a thread to itself, so that a
// slow reader holds up the ranks that write, but never the handling of signals and failures.
class OutputRelay {
 public:
  OutputRelay(int ranks, bool tagged) : alone_(ranks == 1), tagged_(tagged) {}
  OutputRelay(const OutputRelay&) = delete;
  OutputRelay& operator=(const OutputRelay&) = delete;
  ~OutputRelay() { static_cast<void>(finish()); }

  // `stream` is STDOUT_FILENO or STDERR_FILENO. Call before start().
  void add(int rank, int stream, core::Descriptor pipe);
  core::Status start();

  // Makes it end after what is in the pipes now. Otherwise it ends once they are all closed.
  void stop() const;
  // Whether it has ended within `limit`.
  bool await_end(std::chrono::milliseconds limit) const;
  // Stops it and waits. Fails if output was lost.
  core::Status finish();

  // Writes a line of plumbrun's own to standard error. Call after finish().
  void report(std::string_view line);

 private:
  struct Source {
    int rank;
    int stream;
    core::Descriptor pipe;
    std::string held;  // The start of a line.
  };
  struct Outlet {
    const Source* open_line = nullptr;  // Whose line has been begun but not ended.
    int error = 0;
  };

  void run();
  std::size_t read_from(Source& source);
  void close(Source& source);
  void pass_on(Source& source, std::size_t length);
  void write(int stream, std::string_view text);
  Outlet& sink_of(int stream);

  bool alone_;
  bool tagged_;
  std::vector<Source> sources_;
  std::array<Outlet, 2> sinks_;
  bool one_sink_ = false;  // Both streams lead to the same place.
  core::Descriptor stop_;
  std::future<void> thread_;
};

}  // namespace plumb::run
