#pragma once

#include <string>
#include <utility>
#include <vector>

#include "engine/engine.hpp"

namespace plumb::core {

// What a wait is for, if that is more than one rank's answer. Only a long wait asks, and under the
// engine's lock. None of the calls may wait.
class WaitGoal {
 public:
  // After each long pause, whether or not this process reports waits.
  virtual void attend(const EngineLock& /*lock*/) {}
  // Some time before describe(), for questions to other ranks.
  virtual void inquire(const EngineLock& /*lock*/) {}
  // Completes "waits for ...".
  virtual std::string describe(const EngineLock& lock) = 0;

 protected:
  ~WaitGoal() = default;
};

// A goal that this rank can describe by itself.
template <class Describe>
class KnownGoal final : public WaitGoal {
 public:
  explicit KnownGoal(Describe text) : text_(std::move(text)) {}
  std::string describe(const EngineLock& /*lock*/) override { return text_(); }

 private:
  Describe text_;
};

// "rank 1, rank 3 and rank 4", in order and each once. Many become "ranks 0-12, 15", cut short.
std::string ranks_text(std::vector<int> ranks);

}  // namespace plumb::core
