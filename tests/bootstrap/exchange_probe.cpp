// A rank that connects to its launcher and takes the steps named on its command line.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "bootstrap/exchange.hpp"

namespace plumb::core {
namespace {

ByteString probe_bytes(int rank, std::size_t length) {
  ByteString bytes(length);
  for (std::size_t i = 0; i < length; ++i)
    bytes[i] = static_cast<std::byte>(rank * 31 + i + length);
  return bytes;
}

// Rank r gives r % 3 times `step` bytes.
Status gather_and_check(Exchange& exchange, std::size_t step) {
  const auto bytes_of = [step](int rank) { return probe_bytes(rank, rank % 3 * step); };
  PLUMB_LET(all, exchange.all_gather(bytes_of(exchange.rank())));
  for (int rank = 0; rank < exchange.size(); ++rank) {
    if (all.at(rank) != bytes_of(rank)) return fail(Code::protocol, "rank {}'s bytes differ", rank);
  }
  return {};
}

Status take_step(std::unique_ptr<Exchange>& exchange, const std::string& step) {
  if (step == "gather") {
    // 320 bytes fill a PMI value exactly.
    for (const std::size_t bytes : {0, 5, 320, 2000}) PLUMB_TRY(gather_and_check(*exchange, bytes));
    fmt::print("gathered as {} of {}\n", exchange->rank(), exchange->size());
    return {};
  }
  if (step == "gather-most") return gather_and_check(*exchange, kMaxContribution / 2);
  if (step == "gather-too-much") {
    fmt::print("{}\n", gather_and_check(*exchange, kMaxContribution).message());
    return {};
  }
  if (step == "finish") return exchange->finish();
  if (step == "reconnect") {
    exchange.reset();
    PLUMB_LET(again, connect_to_launcher());
    exchange = std::move(again);
    return {};
  }
  if (step == "fork") {  // The fork's exit handlers would do this.
    const pid_t child = ::fork();
    if (child == 0) ::_exit(exchange->finish().ok() ? 0 : 1);
    ::waitpid(child, nullptr, 0);
    return {};
  }
  if (step == "abort") {
    if (exchange->rank() == exchange->size() - 1) exchange->abort(7);
    ::pause();
  }
  // Anything else is a shell command.
  return std::system(step.c_str()) == 0 ? Status() : fail(Code::system, "{} failed", step);
}

Status take_steps(const std::vector<std::string>& steps) {
  PLUMB_LET(exchange, connect_to_launcher());
  for (const std::string& step : steps) {
    PLUMB_TRY(take_step(exchange, step));
    std::fflush(stdout);
  }
  return {};
}

}  // namespace
}  // namespace plumb::core

int main(int argc, char** argv) {
  const plumb::core::Status status = plumb::core::take_steps({argv + 1, argv + argc});
  if (!status.ok()) fmt::print(stderr, "{}\n", status.message());
  return status.ok() ? 0 : 3;
}
