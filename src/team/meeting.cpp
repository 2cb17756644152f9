#include "team/meeting.hpp"

#include <algorithm>

namespace plumb::core {
namespace {

constexpr int kLargestRollCall = 64;

}  // namespace

void Meeting::ask(int rank) {
  if (rank < 0 || rank >= roster_.size() || rank == roster_.rank() ||
      std::ranges::find(asked_, rank) != asked_.end()) {
    return;
  }
  asked_.push_back(rank);
  engine_.roll_call().ask(engine_.peer(roster_.process(rank)), context_);
}

void Meeting::attend(const EngineLock& /*lock*/) {
  engine_.roll_call().answer(context_, awaited_);
  if (answers_ == nullptr) return;
  for (const auto& [peer, awaited] : *answers_) ask(awaited);
}

void Meeting::inquire(const EngineLock& /*lock*/) {
  answers_ = engine_.roll_call().open(context_);
  if (roster_.size() <= kLargestRollCall) {
    for (int rank = 0; rank < roster_.size(); ++rank) ask(rank);
  } else if (awaited_ >= 0) {
    ask(awaited_);
  } else {
    for (int place = 0; place < roster_.domain().size(); ++place) ask(roster_.domain()[place]);
  }
}

std::string Meeting::describe(const EngineLock& /*lock*/) {
  std::vector<int> silent = asked_;
  std::erase_if(silent,
                [&](int rank) { return answers_->contains(&engine_.peer(roster_.process(rank))); });
  const bool asked_all = std::ssize(asked_) == roster_.size() - 1;
  if (!silent.empty()) {
    return fmt::format("{}{} to arrive", ranks_text(silent),
                       asked_all ? "" : ", and maybe others,");
  }
  if (asked_all) return "the other ranks, which are all waiting too, perhaps in another call";
  return fmt::format("a rank that keeps {} waiting", ranks_text(asked_));
}

}  // namespace plumb::core
