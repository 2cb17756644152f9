#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "diagnosis/check/sampling.hpp"

namespace plumb::core::race {

// The program has loaded or stored a watched byte.
struct Hit {
  std::uintptr_t address;
  const void* instruction;
  bool is_repeated = false;  // As in a loop that waits for the byte to change.
};

// The processor's four watchpoints. Each lies on one byte, since a hit does not say which of
// several was meant, and sees only the thread that set it. Used under the ProcessChecker's lock.
class Watchpoints {
 public:
  static constexpr std::size_t kCount = 4;

  Watchpoints();
  ~Watchpoints();

  // Moves them to these addresses, the most wanted first, as far as the budget allows.
  void aim(std::span<const std::uintptr_t> addresses, Time now);
  // This thread's hits since its last call of either. Those of a program that `is_polling` are not
  // charged to the budget, since it would only have waited.
  std::vector<Hit> take_hits(bool is_polling);
  void discard_hits();

 private:
  class Watchpoint;

  std::array<std::unique_ptr<Watchpoint>, kCount> slots_;
  std::map<const void*, bool> in_program_;  // By instruction, since asking the loader is slow.
  Budget budget_;
  bool is_refused_ = false;
};

}  // namespace plumb::core::race
