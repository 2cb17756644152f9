#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "window/origin/peer_mappings.hpp"
#include "window/origin/target.hpp"
#include "window/shared/peer_word_table.hpp"

namespace plumb::core {

// What the making of a window has shown about all its ranks.
struct CommonExtent {
  std::optional<std::uint64_t> bytes;
  std::optional<std::uint64_t> unit;
  // Only its lowest bits, which decide whether an element is aligned.
  std::optional<std::uint64_t> address;
  int first_with_memory = 0;       // The lowest rank that has any, or else 0.
  bool is_checked_by_all = false;  // Every rank has PLUMB_CHECK.

  std::optional<TargetExtent> whole() const {
    if (!bytes || !unit || !address) return std::nullopt;
    return TargetExtent{*address, *bytes, *unit};
  }
};

// What this rank knows of the ranks of a window: the members of its block, and the others that it
// has touched. Any thread may look a target up.
class TargetTable {
 public:
  TargetTable() = default;
  TargetTable(int size, int own_rank, const NodeBlock& block, std::shared_ptr<PeerWordTable> words);

  int size() const { return static_cast<int>(size_); }
  int own_rank() const { return own_rank_; }
  bool has(int rank) const { return static_cast<unsigned>(rank) < size_; }
  Status check(int rank) const {
    if (has(rank)) return {};
    return fail(Code::rank, "rank {} is not in the window, whose ranks are 0 to {}", rank,
                size() - 1);
  }

  // Takes any number. Null for a rank that is untouched, or not in the window.
  [[gnu::always_inline]] Target* find(int rank) const {
    const unsigned index = static_cast<unsigned>(rank) - first_near_;
    if (index >= near_count_) [[unlikely]]
      return far_->find(rank);
    if (near_ == nullptr) __builtin_unreachable();
    return &near_[index];
  }
  // Makes the target at its first mention.
  Target& operator[](int rank) {
    Target* target = find(rank);
    return target != nullptr ? *target : add(rank);
  }
  PeerWords& words(int rank) { return *(*this)[rank].words; }

  // Those that exist. `visit` takes the rank and the target, and does not use this table.
  template <class Visit>
  void for_each(Visit visit) {
    for (unsigned i = 0; i < near_count_; ++i) visit(static_cast<int>(first_near_ + i), near_[i]);
    far_->for_each(visit);
  }

  const CommonExtent& common() const { return common_; }

  // For the builder.
  void set_common(const CommonExtent& common) { common_ = common; }
  void set_memory(int rank, PeerMemory memory);

 private:
  Target& add(int rank);

  // The members, if their ranks adjoin as they usually do. Otherwise they too are in `far_`.
  std::unique_ptr<Target[]> near_;  // NOLINT(*-avoid-c-arrays): a Target cannot be moved.
  unsigned first_near_ = 0;
  unsigned near_count_ = 0;
  unsigned size_ = 0;
  int own_rank_ = 0;
  std::unique_ptr<RankMap<Target>> far_ = std::make_unique<RankMap<Target>>();
  std::shared_ptr<PeerWordTable> words_;
  CommonExtent common_;
  std::vector<std::shared_ptr<const ChunkMapping>> mappings_;
};

}  // namespace plumb::core
