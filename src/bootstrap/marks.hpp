#pragma once

#include <memory>
#include <string_view>

namespace plumb::core {

// Marks in the launcher's store, by which ranks tell which others run plumb without a collective
// call. They go over the connection of a host MPI. Not thread-safe.
class Marks {
 public:
  virtual ~Marks() = default;

  // Whether a call is a round trip on the host's own socket, which the host must not be using.
  virtual bool borrows_socket() const = 0;

  // Whether this rank of the job has left no mark. Every rank gets the same answer.
  virtual bool lacks(int rank) = 0;

  // False if another rank has claimed `topic` before, as far as the store can tell.
  virtual bool claim(std::string_view topic) = 0;
};

// These give null if the launcher is of another kind.

// Before the host starts, so that its barrier carries the mark to all. Only Hydra is known to let
// the host greet it a second time.
std::unique_ptr<Marks> mark_in_hydra();

// After the host has started: Open MPI 5 fails if it finds PMIx running. `library` is the host's
// copy, from dlopen. A rank that nobody will ask about need not leave a mark.
std::unique_ptr<Marks> mark_in_pmix(void* library, bool leaves_mark);

}  // namespace plumb::core
