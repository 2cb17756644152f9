#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "bootstrap/marks.hpp"
#include "mpi/host.hpp"
#include "mpi/synchronized.hpp"

namespace plumb::mpi {

// Which ranks of the job run the adapter. A rank without it enters the host's window creation, so
// no collective call can ask; each rank leaves a mark in the launcher's store instead. Thread-safe.
class Presence {
 public:
  struct Absence {
    int rank;     // In the communicator. The lowest that is known to have no adapter.
    bool speaks;  // This rank is the lowest of the others.
  };

  // Runs the host's call that starts the world or a session, and returns its code.
  int mark_during(const std::function<int()>& host_call);

  // The same on all ranks of an intra-communicator that have the adapter, but not collective.
  // Nothing is known of another job's ranks, or without a store.
  std::optional<Absence> absence_in(MPI_Comm comm);

  // False if another rank of the job is known to have asked about `topic`, a word, before.
  bool is_first_to_ask(std::string_view topic);

  // For the hang report of the host's collective calls, which do not tell who is missing. Every
  // rank of `comm` names each such call, and gets the same word; it is empty if there is no store.
  std::string name_meeting(MPI_Comm comm);
  void arrive_at(const std::string& meeting, int rank);
  // The ranks below `size` that have not said so. None, if there are too many to look up.
  std::vector<int> late_for(const std::string& meeting, int size);

 private:
  struct Store {
    bool tried = false;
    std::unique_ptr<core::Marks> marks;
    bool socket_is_busy = false;                      // The host's other threads may be using it.
    std::unordered_map<int, bool> absent;             // By world rank.
    std::unordered_map<std::uint64_t, int> meetings;  // So far, by a digest of their ranks.

    bool is_usable() const;
    bool lacks(int rank, int world_size);
  };

  void read_ahead_of_threads(Store& store);

  Synchronized<Store> store_;
};

}  // namespace plumb::mpi
