#include "mpi/profile_gathering.hpp"

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "base/report.hpp"
#include "diagnosis/profile/ledger.hpp"
#include "diagnosis/profile/publish.hpp"
#include "mpi/errors.hpp"
#include "mpi/keyval.hpp"

namespace plumb::mpi {
namespace {

// This rank's part in a binomial tree over the world. A block of ranks is stood for by the first of
// them that profiles. Each edge has a communicator, in which the parent is rank 0, so that no
// receive of the program's can take a profile.
class ProfileTree {
 public:
  explicit ProfileTree(int size) : rank_(world_rank()), size_(size) {}

  Status connect(core::Marks& marks) {
    for (std::int64_t block = 1; block < size_ && !parent_; block *= 2) {
      const std::int64_t sibling = (rank_ / block ^ 1) * block;
      const std::optional<int> partner = first_profiling(marks, sibling, sibling + block);
      if (!partner) continue;
      PLUMB_LET(edge, pair_with(*partner));
      if (*partner < rank_) {
        parent_ = edge;
      } else {
        children_.push_back(edge);
      }
    }
    return {};
  }

  Status gather() {
    core::Profile profile = core::Ledger::of_process().take(rank_, size_, true);
    Status outcome;
    for (MPI_Comm& child : children_) {
      outcome.keep_first(receive(child, profile));
      PLUMB_HOST(Comm_free)(&child);
    }
    if (!parent_) {
      core::publish(profile);
      return outcome;
    }
    const core::ByteString bytes = profile.encode();
    outcome.keep_first(PLUMB_HOST(Send).checked(bytes.data(), static_cast<int>(bytes.size()),
                                                MPI_BYTE, 0, 0, *parent_));
    PLUMB_HOST(Comm_free)(&*parent_);
    return outcome;
  }

 private:
  std::optional<int> first_profiling(core::Marks& marks, std::int64_t first,
                                     std::int64_t end) const {
    for (std::int64_t rank = first; rank < std::min<std::int64_t>(end, size_); ++rank) {
      if (marks.read(static_cast<int>(rank)) == core::RankMark::profiling) return rank;
    }
    return std::nullopt;
  }

  Result<MPI_Comm> pair_with(int partner) const {
    const std::array ranks{std::min(rank_, partner), std::max(rank_, partner)};
    MPI_Group world{};
    MPI_Group pair{};
    MPI_Comm comm{};
    PLUMB_TRY(PLUMB_HOST(Comm_group).checked(MPI_COMM_WORLD, &world));
    Status status = PLUMB_HOST(Group_incl).checked(world, 2, ranks.data(), &pair);
    PLUMB_HOST(Group_free)(&world);
    PLUMB_TRY(status);
    status = PLUMB_HOST(Comm_create_group).checked(MPI_COMM_WORLD, pair, 0, &comm);
    PLUMB_HOST(Group_free)(&pair);
    PLUMB_TRY(status);
    return comm;
  }

  static Status receive(MPI_Comm child, core::Profile& profile) {
    MPI_Status envelope{};
    int count = 0;
    PLUMB_TRY(PLUMB_HOST(Probe).checked(1, 0, child, &envelope));
    PLUMB_TRY(PLUMB_HOST(Get_count).checked(&envelope, MPI_BYTE, &count));
    core::ByteString bytes(count);
    PLUMB_TRY(PLUMB_HOST(Recv).checked(bytes.data(), count, MPI_BYTE, 1, 0, child, &envelope));
    return profile.merge(bytes);
  }

  int rank_;
  int size_;
  std::vector<MPI_Comm> children_;
  std::optional<MPI_Comm> parent_;
};

void warn_of_lost_profile(const Status& outcome) {
  if (!outcome.ok()) core::warn_once(outcome.within("the profile is incomplete").message());
}

int gather_in_finalize(MPI_Comm /*comm*/, int /*keyval*/, void* value, void* /*state*/) {
  const std::unique_ptr<ProfileTree> tree(static_cast<ProfileTree*>(value));
  warn_of_lost_profile(guarded([&] { return tree->gather(); }));
  return MPI_SUCCESS;
}

Status plant_profile_tree(core::Marks* marks) {
  int size = 0;
  PLUMB_TRY(PLUMB_HOST(Comm_size).checked(MPI_COMM_WORLD, &size));
  auto tree = std::make_unique<ProfileTree>(size);
  if (size > 1) {
    // The others go by the store, also if this rank's mark came too late for it.
    if (marks == nullptr || marks->read(world_rank()) != core::RankMark::profiling) return {};
    PLUMB_TRY(tree->connect(*marks));
  }
  // MPI_Finalize deletes the first attribute last, so after the program's own callbacks.
  PLUMB_LET(keyval, Keyval().get(PLUMB_HOST(Comm_create_keyval), gather_in_finalize));
  PLUMB_TRY(PLUMB_HOST(Comm_set_attr).checked(MPI_COMM_SELF, keyval, tree.release()));
  int freed = keyval;
  return PLUMB_HOST(Comm_free_keyval).checked(&freed);
}

}  // namespace

void arrange_profile(core::Marks* marks) {
  warn_of_lost_profile(guarded([marks] { return plant_profile_tree(marks); }));
}

}  // namespace plumb::mpi
