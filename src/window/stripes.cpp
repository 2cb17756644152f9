#include "window/stripes.hpp"

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <string>
#include <thread>

#include "team/backoff.hpp"

namespace plumb::core {
namespace {

constexpr std::chrono::microseconds kStripeNap{100};
constexpr unsigned kNapsPerOwnerCheck = 1000;

// A zombie has ended too. Its state follows the program's name, which may itself hold brackets.
bool has_ended(std::int32_t pid) {
  if (::kill(pid, 0) != 0) return errno == ESRCH;
  std::string line;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), line);
  const std::size_t name_end = line.rfind(')');
  return name_end != std::string::npos && line.compare(name_end, 3, ") Z") == 0;
}

}  // namespace

// An owner never waits for anything but a higher stripe, so this wait need not serve peers.
std::int32_t Stripe::contend(std::int32_t pid) {
  Backoff backoff;
  for (unsigned naps = 0;; backoff.pause()) {
    const std::int32_t owner = owner_.load(std::memory_order_relaxed);
    if (owner == 0 && try_lock(pid)) return 0;
    if (!backoff.wants_sleep()) continue;
    std::this_thread::sleep_for(kStripeNap);
    if (++naps % kNapsPerOwnerCheck == 0 && owner != 0 && has_ended(owner) &&
        owner_.load(std::memory_order_relaxed) == owner) {
      return owner;
    }
  }
}

}  // namespace plumb::core
