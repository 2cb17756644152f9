#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/bytes.hpp"
#include "base/names.hpp"
#include "base/status.hpp"
#include "datatype/element.hpp"
#include "engine/wait.hpp"
#include "wireup/roster.hpp"

namespace plumb::core {

// An ordered set of processes. Its collective calls come in the same order on every rank, from one
// thread at a time. Each takes O(log ranks) rounds.
class Team {
 public:
  Team(Progress& progress, std::shared_ptr<const Roster> roster, int rank, std::uint64_t context)
      : progress_(progress), roster_(std::move(roster)), rank_(rank), context_(context) {}

  int rank() const { return rank_; }
  int size() const { return static_cast<int>(roster_->peers.size()); }

  Status barrier() { return agree({}); }
  Status broadcast(Bytes data, int root);
  // `all` has size() times the bytes of `mine`, which may be its own part of `all`.
  Status all_gather(ConstBytes mine, Bytes all);
  // In place, at any address. Every rank gets the same bits.
  Status all_reduce(void* data, std::size_t count, Element element, Op op);

  // Returns, on every rank, the failure of the lowest rank that has one, with that rank's number.
  // Also fails everywhere if `fingerprint`, a digest of the arguments that must match, differs.
  Status agree(const Status& mine, std::uint64_t fingerprint = 0);
  // Every rank's bytes, of any lengths, or on every rank the failure of the lowest that has one.
  Result<std::vector<ByteString>> share(const Result<ByteString>& mine);

  // The ranks of one colour, ordered by key and then rank. Null for a negative colour.
  Result<std::shared_ptr<Team>> split(int color, int key);
  // The same ranks, with collective calls of their own. Collective, but sends nothing.
  Team duplicate() { return {progress_, roster_, rank_, next_context()}; }

  // The transports that join this rank to `rank`.
  TransportSet transports_to(int rank) const;
  // What access to that rank's memory counts as, where it is mapped.
  TransportId mapper_of(int rank) const {
    return rank == rank_ ? TransportId::self : TransportId::shm;
  }

  Progress& progress() const { return progress_; }
  Engine& engine() const { return progress_.engine(); }
  Wait wait_for(int rank) const { return {progress_, peers(), rank}; }
  FailureDetector failures() const { return {progress_, peers()}; }

  // Names this team in messages; the same on every rank.
  std::uint64_t context() const { return context_; }
  std::span<Peer* const> peers() const { return roster_->peers; }
  Peer& peer(int rank) const { return *roster_->peers[rank]; }
  int memory_domain(int rank) const { return roster_->memory_domains[rank]; }

 private:
  std::uint64_t next_context();
  int rank_at(std::int64_t distance) const;

  Status send(int to, ConstBytes bytes);
  Result<ByteString> receive(int from);
  Result<ByteString> receive_exactly(int from, std::size_t bytes);
  Result<ByteString> shift(int distance, ConstBytes bytes);
  Result<std::vector<ByteString>> gather_everywhere(ByteString mine);
  Status broadcast_slice(Bytes slice, int root);
  Status reduce_slice(ByteString& slice, Element element, Op op);

  Progress& progress_;
  std::shared_ptr<const Roster> roster_;
  int rank_;
  std::uint64_t context_;
  std::uint64_t children_ = 0;
};

}  // namespace plumb::core
