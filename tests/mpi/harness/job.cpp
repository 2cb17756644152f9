#include "harness/job.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

namespace mpitest {
namespace {

constexpr int kOrderingTag = 99;

constexpr std::array<std::pair<Flavor, const char*>, 7> kFlavorSuffixes{{
    {kNoFlavor, ""},
    {kAllocated, "/Allocated"},
    {kShared, "/Shared"},
    {kCreatedOnMalloc, "/CreatedOnMalloc"},
    {kCreatedOnAllocMem, "/CreatedOnAllocMem"},
    {kDynamicOnMalloc, "/DynamicOnMalloc"},
    {kDynamicOnAllocMem, "/DynamicOnAllocMem"},
}};

// Entry N holds the first N + 1 ranks, and is null on the others.
std::vector<MPI_Comm>& leading_ranks() {
  static std::vector<MPI_Comm> communicators;
  return communicators;
}

class Case : public testing::Test {
 public:
  Case(int ranks, Flavor flavor, void (*body)(const Job&))
      : ranks_(ranks), flavor_(flavor), body_(body) {}

 private:
  void TestBody() override {
    const Job world(MPI_COMM_WORLD);
    ASSERT_GE(world.size, ranks_) << "this case needs more ranks";
    if (world.rank < ranks_) body_(Job(leading_ranks()[ranks_ - 1], flavor_));
    const bool failed_anywhere = world.sum(HasFailure() ? 1 : 0) != 0;
    if (world.rank == 0 && failed_anywhere && !HasFailure()) ADD_FAILURE() << "on another rank";
  }

  int ranks_;
  Flavor flavor_;
  void (*body_)(const Job&);
};

}  // namespace

void wait_politely(MPI_Request& request) {
  constexpr int kYields = 100;
  constexpr int kLongestSleepMicroseconds = 1000;
  for (int tries = 0;; ++tries) {
    int done = 0;
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (done != 0) return;
    if (tries < kYields) {
      sched_yield();
    } else {
      usleep(std::min(10 * (tries - kYields), kLongestSleepMicroseconds));
    }
  }
}

Job::Job(MPI_Comm communicator, Flavor window_flavor) : comm(communicator), flavor(window_flavor) {
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
}

void Job::barrier() const {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm, &request);
  wait_politely(request);
}

std::int64_t Job::sum(std::int64_t mine) const {
  std::int64_t total = 0;
  for (const std::int64_t term : gather(mine)) total += term;
  return total;
}

std::vector<std::int64_t> Job::gather(std::int64_t mine) const {
  std::vector<std::int64_t> all(size);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(&mine, 1, MPI_INT64_T, all.data(), 1, MPI_INT64_T, comm, &request);
  wait_politely(request);
  return all;
}

void Job::notify(int peer) const {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Isend(nullptr, 0, MPI_BYTE, peer, kOrderingTag, comm, &request);
  wait_politely(request);
}

void Job::await(int peer) const {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(nullptr, 0, MPI_BYTE, peer, kOrderingTag, comm, &request);
  wait_politely(request);
}

Group::Group(const Job& job, const std::vector<int>& ranks) {
  MPI_Group all = MPI_GROUP_NULL;
  MPI_Comm_group(job.comm, &all);
  MPI_Group_incl(all, static_cast<int>(ranks.size()), ranks.data(), &group_);
  MPI_Group_free(&all);
}

Group::~Group() {
  if (group_ != MPI_GROUP_EMPTY) MPI_Group_free(&group_);
}

bool add_cases(const char* suite, const char* name, int ranks, unsigned flavors,
               void (*body)(const Job&), const char* file, int line) {
  for (const auto& entry : kFlavorSuffixes) {
    const Flavor flavor = entry.first;
    if (flavors != flavor && (flavors & flavor) == 0) continue;
    testing::RegisterTest(suite, (std::string(name) + entry.second).c_str(), nullptr, nullptr, file,
                          line, [=] { return new Case(ranks, flavor, body); });
  }
  return true;
}

void make_communicators() {
  const Job world(MPI_COMM_WORLD);
  for (int ranks = 1; ranks <= world.size; ++ranks) {
    MPI_Comm_split(world.comm, world.rank < ranks ? 0 : MPI_UNDEFINED, world.rank,
                   &leading_ranks().emplace_back());
  }
}

void free_communicators() {
  for (MPI_Comm& comm : leading_ranks()) {
    if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
  }
}

}  // namespace mpitest
