#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/bytes.hpp"
#include "base/names.hpp"
#include "base/status.hpp"
#include "datatype/element.hpp"
#include "engine/wait.hpp"

namespace plumb::core {

class Consensus;
class Subteam;

// An ordered set of processes. Its collective calls come in the same order on every rank, from one
// thread at a time. Each takes O(log ranks) rounds. In agreements and reductions, ranks that share
// memory meet there, and only their leader talks to other nodes.
class Team {
 public:
  Team(Progress& progress, std::shared_ptr<const Roster> roster, std::uint64_t context)
      : progress_(progress),
        roster_(std::move(roster)),
        rank_(roster_->rank()),
        context_(context) {}

  int rank() const { return rank_; }
  int size() const { return roster_->size(); }

  Status barrier() { return agree({}); }
  Status broadcast(Bytes data, int root);
  // `all` has size() times the bytes of `mine`, which may be its own part of `all`.
  Status all_gather(ConstBytes mine, Bytes all);
  // Each has a block for every rank. They are the same memory, or do not overlap. Long blocks take
  // a round for each rank.
  Status all_to_all(ConstBytes source, Bytes result);
  // In place, at any address. Every rank gets the same bits.
  Status all_reduce(void* data, std::size_t count, Element element, Op op);

  // Returns, on every rank, the failure of the lowest rank that has one, with that rank's number.
  // Also fails everywhere if `fingerprint`, a digest of the arguments that must match, differs.
  Status agree(const Status& mine, std::uint64_t fingerprint = 0);
  // The same, and replaces each value by the least that any rank has in its place.
  Status agree_on_least(const Status& mine, std::span<std::uint64_t> values);
  // As agree(), called by the roster's leaders alone.
  Status agree_among_leaders(const Status& mine);
  // Called by `ranks` alone, which are all or this one's domain: their bytes, of any lengths.
  Result<std::vector<ByteString>> gather_among(const RankList& ranks, ByteString mine);

  // Rank 0 hears of every other rank once, as in Subteam::reduce().
  Status reduce(const std::function<ByteString()>& encode,
                const std::function<Status(int rank, ConstBytes theirs)>& merge);

  // The ranks of one colour, ordered by key and then rank. Null for a negative colour.
  Result<std::shared_ptr<Team>> split(int color, int key);
  // The same ranks, with collective calls of their own. Collective, but sends nothing.
  Team duplicate() { return {progress_, roster_, next_context()}; }

  // The transports that join this rank to `rank`.
  TransportSet transports_to(int rank) const;
  // What access to that rank's memory counts as, where it is mapped.
  TransportId mapper_of(int rank) const {
    return rank == rank_ ? TransportId::self : TransportId::shm;
  }

  Progress& progress() const { return progress_; }
  Engine& engine() const { return progress_.engine(); }
  Wait wait_for(int rank, WaitGoal* goal = nullptr) const {
    return {progress_, *roster_, rank, context_, goal};
  }
  FailureDetector failures() const { return {progress_, *roster_}; }

  // Names this team in messages; the same on every rank.
  std::uint64_t context() const { return context_; }
  const Roster& roster() const { return *roster_; }
  // Needs the engine's lock.
  Peer& peer(int rank) const { return engine().peer(roster_->process(rank)); }

 private:
  std::uint64_t next_context();
  Subteam among(const RankList& ranks) const;
  bool leads() const { return roster_->domain()[0] == rank_; }
  Status reach(Consensus& consensus);
  Status reduce_slice(ByteString& slice, Element element, Op op);

  Progress& progress_;
  std::shared_ptr<const Roster> roster_;
  int rank_;
  std::uint64_t context_;
  std::uint64_t children_ = 0;
};

}  // namespace plumb::core
