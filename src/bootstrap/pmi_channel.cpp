#include "bootstrap/pmi_channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/text.hpp"
#include "bootstrap/protocols.hpp"

namespace plumb::core {
namespace {

Status launcher_hung_up() {
  return fail(Code::peer_failed,
              "the launcher closed its PMI connection: the job is ending, or this rank has "
              "finalized before, which Hydra and srun allow only once");
}

// Success if the call that set errno can be repeated.
Status launcher_socket_error(std::string_view what) {
  if (errno == EINTR || errno == EAGAIN) return {};
  return errno == EPIPE || errno == ECONNRESET ? launcher_hung_up() : system_failure(what);
}

}  // namespace

Result<bool> await_socket(int socket, short events, Clock::time_point deadline) {
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
    pollfd watched{.fd = socket, .events = events, .revents = 0};
    const int ready =
        ::poll(&watched, 1, static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX)));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) return system_failure("waiting for the launcher");
    if (left.count() <= 0) return false;
  }
}

Status check_answer(const PmiLine& line, std::string_view command) {
  if (line.command() != command) {
    return fail(Code::protocol,
                "the launcher sent the PMI command {} where {} was due; does another library in "
                "this process use its socket?",
                in_quotes(line.command()), command);
  }
  if (line.succeeded()) return {};
  return fail(Code::protocol, "the launcher refused a PMI request: its {} says {}", command,
              in_quotes(line.field("msg").value_or("no more")));
}

Status PmiChannel::send(std::string_view request) {
  const std::string line = fmt::format("cmd={}\n", request);
  const auto deadline = Clock::now() + start_up_limit();
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(sent));
      continue;
    }
    PLUMB_TRY(launcher_socket_error("writing to the launcher"));
    PLUMB_LET(ready, await_socket(socket_, POLLOUT, deadline));
    if (!ready) return start_up_timed_out("the launcher");
  }
  return {};
}

Result<std::optional<PmiLine>> PmiChannel::receive(Clock::duration limit) {
  const auto deadline = Clock::now() + limit;
  while (true) {
    PLUMB_LET(line, input_.next());
    if (line) return std::move(line);
    PLUMB_LET(ready, await_socket(socket_, POLLIN, deadline));
    if (!ready) return std::optional<PmiLine>();
    std::array<char, 16 * kKiB> chunk;
    const ssize_t got = ::recv(socket_, chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (got == 0) return launcher_hung_up();
    if (got > 0) {
      input_.append({chunk.data(), static_cast<std::size_t>(got)});
    } else {
      PLUMB_TRY(launcher_socket_error("reading from the launcher"));
    }
  }
}

Result<PmiLine> PmiChannel::expect(std::string_view command, std::string_view awaited) {
  PLUMB_LET(line, receive(start_up_limit()));
  if (!line) return start_up_timed_out(awaited);
  PLUMB_TRY(check_answer(*line, command));
  return std::move(*line);
}

Result<PmiLine> PmiChannel::ask(std::string_view request, std::string_view answer) {
  PLUMB_TRY(send(request));
  return expect(answer);
}

}  // namespace plumb::core
