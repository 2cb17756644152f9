#include "mpi/presence.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/settings.hpp"
#include "mpi/profile_gathering.hpp"

namespace plumb::mpi {
namespace {

// One process of the launcher may answer the whole job, so the ranks ask about at most 64, and
// fewer in a large job. Those are evenly spaced and include the first and the last, since the
// programs of a job have consecutive ranks.
bool is_sampled(int rank, int world_size) {
  constexpr int kLookUpsPerJob = 32768;
  const int samples = std::clamp(kLookUpsPerJob / world_size, 1, 64);
  return rank % ((world_size + samples - 1) / samples) == 0 || rank == world_size - 1;
}

// Open MPI 4 loads PMIx as a component.
bool host_speaks_pmix() {
  return find_host_function("PMIx_Init") != nullptr || find_host_function("opal_pmix") != nullptr;
}

int world_size() {
  int size = 0;
  PLUMB_HOST(Comm_size)(MPI_COMM_WORLD, &size);
  return size;
}

// MPI_UNDEFINED for a member from another job.
std::vector<int> world_ranks_of(MPI_Comm comm) {
  int size = 0;
  PLUMB_HOST(Comm_size)(comm, &size);
  std::vector<int> ranks(size);
  std::vector<int> in_world(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  MPI_Group members{};
  MPI_Group world{};
  PLUMB_HOST(Comm_group)(comm, &members);
  PLUMB_HOST(Comm_group)(MPI_COMM_WORLD, &world);
  PLUMB_HOST(Group_translate_ranks)(members, size, ranks.data(), world, in_world.data());
  PLUMB_HOST(Group_free)(&members);
  PLUMB_HOST(Group_free)(&world);
  return in_world;
}

}  // namespace

bool Presence::Store::is_usable() const {
  return marks != nullptr && !socket_is_busy && world_is_open();
}

bool Presence::Store::lacks(int rank, int world_size) {
  if (rank == MPI_UNDEFINED || !is_sampled(rank, world_size)) return false;
  const auto [known, is_new] = absent.try_emplace(rank);
  if (is_new) known->second = marks->read(rank) == core::RankMark::absent;
  return known->second;
}

int Presence::mark_during(const std::function<int()>& host_call) {
  if (core::serve_setting({}) == core::Serve::never) return host_call();
  const bool profiles = core::settings().ok() && core::settings()->profile;
  const core::RankMark own = profiles ? core::RankMark::profiling : core::RankMark::present;
  if (const auto store = store_.lock(); !std::exchange(store->tried, true) && !host_speaks_pmix()) {
    store->marks = core::mark_in_hydra(own);
  }
  const bool was_open = world_is_open();
  const int code = host_call();
  if (was_open || !world_is_open()) return code;

  const int size = world_size();
  const auto store = store_.lock();
  if (size == 1) {
    store->marks.reset();
  } else if (host_speaks_pmix()) {
    // A private copy of PMIx in Open MPI 4 has other names, and then there is no store.
    void* library = dlopen("libpmix.so.2", RTLD_LAZY | RTLD_NOLOAD);
    const bool is_asked = profiles || is_sampled(world_rank(), size);
    store->marks = core::mark_in_pmix(library, is_asked ? own : core::RankMark::absent);
  }
  if (store->marks != nullptr) read_ahead_of_threads(*store);
  if (profiles) arrange_profile(store->marks.get());
  return code;
}

void Presence::read_ahead_of_threads(Store& store) {
  int level = MPI_THREAD_SINGLE;
  PLUMB_HOST(Query_thread)(&level);
  if (level != MPI_THREAD_MULTIPLE || !store.marks->borrows_socket()) return;
  const int size = world_size();
  for (int rank = 0; rank < size; ++rank) store.lacks(rank, size);
  store.socket_is_busy = true;
}

std::optional<Presence::Absence> Presence::absence_in(MPI_Comm comm) {
  if (store_.lock()->marks == nullptr || !world_is_open()) return std::nullopt;
  const std::vector<int> members = world_ranks_of(comm);
  const int size = world_size();
  const int own = world_rank();
  const auto store = store_.lock();
  const auto is_absent = [&](int rank) { return store->lacks(rank, size); };
  const auto absent = std::find_if(members.begin(), members.end(), is_absent);
  if (absent == members.end()) return std::nullopt;
  const auto first_present = std::find_if_not(members.begin(), members.end(), is_absent);
  return Absence{.rank = static_cast<int>(absent - members.begin()),
                 .speaks = first_present != members.end() && *first_present == own};
}

bool Presence::is_first_to_ask(std::string_view topic) {
  const auto store = store_.lock();
  return !store->is_usable() || store->marks->claim(topic);
}

std::string Presence::name_meeting(MPI_Comm comm) {
  if (!store_.lock()->is_usable()) return "";
  std::uint64_t digest = 0;
  for (const int rank : world_ranks_of(comm)) {
    if (rank == MPI_UNDEFINED) return "";
    digest = digest * 0x9e3779b97f4a7c15 + static_cast<std::uint64_t>(rank) + 1;
  }
  return fmt::format("meeting-{:x}-{}", digest, ++store_.lock()->meetings[digest]);
}

void Presence::arrive_at(const std::string& meeting, int rank) {
  is_first_to_ask(fmt::format("{}-{}", meeting, rank));
}

std::vector<int> Presence::late_for(const std::string& meeting, int size) {
  constexpr int kLargestMeeting = 256;
  std::vector<int> late;
  const auto store = store_.lock();
  for (int rank = 0; store->is_usable() && size <= kLargestMeeting && rank < size; ++rank) {
    if (!store->marks->is_claimed(fmt::format("{}-{}", meeting, rank))) late.push_back(rank);
  }
  return late;
}

}  // namespace plumb::mpi
