#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace plumb::core {

// What a rank has said of itself. The values stand in the store.
enum class RankMark : std::uint8_t { absent, present, profiling };

// Marks in the launcher's store, by which ranks tell which others run plumb without a collective
// call. They go over the connection of a host MPI. Not thread-safe.
class Marks {
 public:
  virtual ~Marks() = default;

  // Whether a call is a round trip on the host's own socket, which the host must not be using.
  virtual bool borrows_socket() const = 0;

  // Of that rank of the job. Every rank gets the same answer.
  virtual RankMark read(int rank) = 0;

  // False if another rank has claimed `topic` before, as far as the store can tell.
  virtual bool claim(std::string_view topic) = 0;
  // Whether some rank has, as far as the store can tell.
  virtual bool is_claimed(std::string_view topic) = 0;
};

// These give null if the launcher is of another kind.

// Before the host starts, so that its barrier carries the mark to all. Only Hydra is known to let
// the host greet it a second time.
std::unique_ptr<Marks> mark_in_hydra(RankMark own);

// After the host has started: Open MPI 5 fails if it finds PMIx running. `library` is the host's
// copy, from dlopen. A rank that nobody will ask about may stay `absent`.
std::unique_ptr<Marks> mark_in_pmix(void* library, RankMark own);

}  // namespace plumb::core
