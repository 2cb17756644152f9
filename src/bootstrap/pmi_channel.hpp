#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "base/futex.hpp"
#include "bootstrap/pmi_line.hpp"

namespace plumb::core {

// A rank's end of a PMI-1 socket, which it does not own. Every wait is bounded. A line that is
// returned stays valid until the next call.
class PmiChannel {
 public:
  explicit PmiChannel(int socket) : socket_(socket) {}

  // Sends "cmd=`request`" in one write where possible: Slurm takes a request in one read.
  Status send(std::string_view request);

  // Nothing if no line has come within `limit`.
  Result<std::optional<PmiLine>> receive(Clock::duration limit);

  // The next line, which must be a successful `command`. `awaited` is blamed if none comes.
  Result<PmiLine> expect(std::string_view command, std::string_view awaited = "the launcher");

  Result<PmiLine> ask(std::string_view request, std::string_view answer);

 private:
  int socket_;
  PmiLineBuffer input_;
};

// Fails unless `line` is a successful `command`.
Status check_answer(const PmiLine& line, std::string_view command);

// Waits until `socket` has one of poll's `events`, or an error. False once `deadline` has passed.
Result<bool> await_socket(int socket, short events, Clock::time_point deadline);

}  // namespace plumb::core
