#pragma once

#include <memory>

#include "base/bytes.hpp"
#include "base/names.hpp"
#include "base/status.hpp"
#include "datatype/element.hpp"

namespace plumb::core {

// An ordered set of processes. Its collective calls come in the same order on every rank, from one
// thread at a time.
class Team {
 public:
  int rank() const;
  int size() const;

  Status barrier();
  Status broadcast(Bytes data, int root);
  // `all` has size() times the bytes of `mine`, which may be its own part of `all`.
  Status all_gather(ConstBytes mine, Bytes all);
  // In place, at any address. Every rank gets the same bits.
  Status all_reduce(void* data, std::size_t count, Element element, Op op);

  // Returns, on every rank, the failure of the lowest rank that has one, with that rank's number.
  // Also fails everywhere if `fingerprint`, a digest of the arguments that must match, differs.
  Status agree(const Status& mine, std::uint64_t fingerprint = 0);

  // The ranks of one colour, ordered by key and then rank. Null for a negative colour.
  Result<std::shared_ptr<Team>> split(int color, int key);

  // The transports that join this rank to `rank`.
  TransportSet transports_to(int rank) const;
};

}  // namespace plumb::core
