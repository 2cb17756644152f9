#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/bytes.hpp"
#include "base/status.hpp"

namespace plumb::core {

// The most that one rank may give to an all-gather.
inline constexpr std::size_t kMaxContribution = 64 * kKiB;

// How ranks talk before plumb's own transports are up.
class Exchange {
 public:
  using Wanted = std::function<bool(int rank)>;
  using Take = std::function<void(int rank, ConstBytes bytes)>;
  static bool everybody(int /*rank*/) { return true; }

  virtual ~Exchange() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  // Collective. Hands `take` the bytes of each rank that this one wants, in the order of the ranks.
  // They may differ in length, and are valid during that call only.
  virtual Status gather(ConstBytes mine, const Wanted& wanted, const Take& take) = 0;
  // The same, for a caller that keeps every rank's bytes.
  Result<std::vector<ByteString>> all_gather(ConstBytes mine);

  // Tells the launcher that this rank ends in good order. Not collective.
  virtual Status finish() { return {}; }

  // Asks the launcher to end the job with this exit status. May return.
  virtual void abort(int /*status*/) {}
};

// The launcher's exchange (PMI-1 or PMIx), or a job of one rank if there is no launcher. A
// process started by a rank that has connected is a job of its own. The connection lasts until
// finish(), so a start-up that failed can be tried again.
Result<std::unique_ptr<Exchange>> connect_to_launcher();

// Gathers equally many bytes from every rank into `all`, in rank order.
using FixedAllGather = std::function<Status(ConstBytes mine, Bytes all)>;

// An exchange over a caller's all-gather, such as MPI_Allgather.
std::unique_ptr<Exchange> exchange_over(int rank, int size, FixedAllGather all_gather);

}  // namespace plumb::core
