#pragma once

#include <map>
#include <vector>

#include "window/origin/peer_mappings.hpp"
#include "window/origin/target.hpp"

namespace plumb::core {

// What this rank knows of each rank of a window. All per-target state is reached through it, so its
// users do not know how much of that exists. Any thread may look a target up.
class TargetTable {
 public:
  TargetTable(int size, int own_rank)
      : targets_(static_cast<std::size_t>(size)), size_(size), own_rank_(own_rank) {}

  int size() const { return static_cast<int>(size_); }
  int own_rank() const { return own_rank_; }
  bool has(int rank) const { return static_cast<unsigned>(rank) < size_; }
  Status check(int rank) const {
    if (has(rank)) return {};
    return fail(Code::rank, "rank {} is not in the window, whose ranks are 0 to {}", rank,
                size() - 1);
  }

  Target& operator[](int rank) { return targets_[static_cast<unsigned>(rank)]; }
  const Target& operator[](int rank) const { return targets_[static_cast<unsigned>(rank)]; }
  // What this rank's Control keeps about that one.
  PeerWords& words(int rank) const { return words_[static_cast<unsigned>(rank)]; }

  template <class Visit>
  void for_each(Visit visit) {
    for (Target& target : targets_) visit(target);
  }

  // The rest is for the builder, and for the making of routes.
  void set_control(int rank, Control& control) {
    (*this)[rank].control = &control;
    if (rank == own_rank_) words_ = control.peer_words();
  }
  void set_memory(int rank, PeerMemory memory) {
    (*this)[rank].mapped = memory.data;
    (*this)[rank].stripes = memory.stripes;
    mappings_.push_back(std::move(memory.mapping));
  }
  void set_copy_key(int rank, ConstBytes key) { copy_keys_[rank].assign(key.begin(), key.end()); }
  // Empty if the rank's copy transport needs none.
  ConstBytes copy_key(int rank) const {
    const auto key = copy_keys_.find(rank);
    return key != copy_keys_.end() ? ConstBytes(key->second) : ConstBytes();
  }

 private:
  std::vector<Target> targets_;
  unsigned size_;
  int own_rank_;
  PeerWords* words_ = nullptr;
  std::vector<std::shared_ptr<const ChunkMapping>> mappings_;
  std::map<int, ByteString> copy_keys_;
};

}  // namespace plumb::core
