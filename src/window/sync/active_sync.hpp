#pragma once

#include <span>
#include <vector>

#include "window/access/arguments.hpp"
#include "window/origin/completion.hpp"
#include "window/origin/routes.hpp"
#include "window/sync/epochs.hpp"
#include "window/sync/poller.hpp"
#include "window/target/local_target.hpp"

namespace plumb::core {

// Fence, and post, start, complete and wait. Its state needs no lock: the program makes one call of
// each side at a time. It takes the engine's lock where it needs it.
class ActiveSync {
 public:
  ActiveSync(Team& team, const NodeBlock& block, TargetTable& targets, LocalTarget& local,
             Epochs& epochs, Routes& routes, Completion& completion, Poller& poller)
      : team_(team),
        block_(block),
        targets_(targets),
        local_(local),
        epochs_(epochs),
        routes_(routes),
        completion_(completion),
        poller_(poller),
        own_index_(block.index_of(team.rank()).value_or(0)) {}

  Status fence(Assertions assertions);

  Status post(std::span<const int> origins, Assertions assertions);
  Status wait();
  Result<bool> test();

  Status start(std::span<const int> targets, Assertions assertions);
  // `dynamic`: the window is, so a target may refuse what this rank could not check.
  Status complete(bool dynamic);

  // Waits until this rank's posts and completes have arrived, for targets that may not await them.
  Status deliver_notices();

 private:
  Status barrier(const Status& mine);
  Status await_count(SharedSignal& signal, std::uint32_t goal, int rank);
  Status meet_other_nodes(std::uint32_t number);
  Status connect_to(std::span<const int> ranks);
  Status check_group(std::span<const int> ranks) const;
  void notify(int rank, MessageKind kind, bool by_message);
  bool finish_access(int rank, bool must_finish, Status& status);
  void end_exposure();

  Team& team_;
  const NodeBlock& block_;
  TargetTable& targets_;
  LocalTarget& local_;
  Epochs& epochs_;
  Routes& routes_;
  Completion& completion_;
  Poller& poller_;
  std::size_t own_index_;  // In the block.

  ProbeTimer probe_timer_;  // For the origins that a test waits for; under the engine's lock.
  std::uint32_t barriers_ = 0;
  std::vector<int> started_ranks_;
  std::vector<int> posted_ranks_;
  std::vector<int> notified_ranks_;  // Under the engine's lock.
};

}  // namespace plumb::core
