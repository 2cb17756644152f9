#pragma once

#include <memory>
#include <vector>

#include "engine/roster.hpp"
#include "engine/wait_goal.hpp"

namespace plumb::core {

// The goal of a wait in a collective call. The rank that it waits for may only be waiting for
// another, so it calls the roll. In a large team that would open too many connections; there it
// asks only the awaited rank, then the one which that waits for, and so on.
class Meeting final : public WaitGoal {
 public:
  // `awaited` is negative if the wait is for all ranks of the node.
  Meeting(Engine& engine, const Roster& roster, std::uint64_t context, int awaited)
      : engine_(engine), roster_(roster), context_(context), awaited_(awaited) {}

  void attend(const EngineLock& lock) override;
  void inquire(const EngineLock& lock) override;
  std::string describe(const EngineLock& lock) override;

 private:
  void ask(int rank);

  Engine& engine_;
  const Roster& roster_;
  std::uint64_t context_;
  int awaited_;
  std::vector<int> asked_;
  std::shared_ptr<const RollCall::Answers> answers_;
};

}  // namespace plumb::core
