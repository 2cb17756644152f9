#pragma once

#include <gtest/gtest.h>
#include <mpi.h>

#include <cstdint>
#include <vector>

// The suite is one plain-MPI program. All ranks run each GoogleTest case together. A failed EXPECT
// on any rank fails the case; a failed ASSERT, an MPI error or a hang ends the job.
//
// A case's name says which jobs it fits:
//   *Shared*  uses a window of the shared flavour, which is mapped whatever the transports;
//   Heavy*    takes gigabytes or lowers the process's limits;
//   Alone*    needs a job of its own, with particular settings.

namespace mpitest {

// A kind of window and of the memory under it. Each is a bit.
enum Flavor : std::uint8_t {
  kNoFlavor = 0,
  kAllocated = 1,
  kShared = 2,
  kCreatedOnMalloc = 4,
  kCreatedOnAllocMem = 8,
  kDynamicOnMalloc = 16,
  kDynamicOnAllocMem = 32,
};
inline constexpr unsigned kCreated = kCreatedOnMalloc | kCreatedOnAllocMem;
inline constexpr unsigned kDynamic = kDynamicOnMalloc | kDynamicOnAllocMem;
inline constexpr unsigned kOnMalloc = kCreatedOnMalloc | kDynamicOnMalloc;
inline constexpr unsigned kOnAllocMem = kCreatedOnAllocMem | kDynamicOnAllocMem;
inline constexpr unsigned kEveryFlavor = kAllocated | kShared | kCreated | kDynamic;

// The ranks that run a case. Its waits give up the processor, which a host's own would not.
struct Job {
  explicit Job(MPI_Comm communicator, Flavor window_flavor = kNoFlavor);

  bool is(unsigned flavors) const { return (flavor & flavors) != 0; }
  int next() const { return (rank + 1) % size; }
  int previous() const { return (rank + size - 1) % size; }

  void barrier() const;
  std::int64_t sum(std::int64_t mine) const;
  std::vector<std::int64_t> gather(std::int64_t mine) const;
  // An empty message, to order events.
  void notify(int peer) const;
  void await(int peer) const;

  MPI_Comm comm;
  Flavor flavor;
  int rank = 0;
  int size = 0;
};

void wait_politely(MPI_Request& request);

// A group of some of a job's ranks.
class Group {
 public:
  Group(const Job& job, const std::vector<int>& ranks);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();
  MPI_Group handle() const { return group_; }

 private:
  MPI_Group group_ = MPI_GROUP_NULL;
};

// Adds a case for each of `flavors`, or a single one if there are none. The first `ranks` ranks of
// the job run it, while the others sleep.
bool add_cases(const char* suite, const char* name, int ranks, unsigned flavors,
               void (*body)(const Job&), const char* file, int line);

// Collective over the whole job, before its first case and after its last.
void make_communicators();
void free_communicators();

}  // namespace mpitest

// The body that follows sees `const Job& job`.
#define WINDOW_TEST(suite, name, ranks, flavors)                                        \
  void suite##_##name(const Job& job);                                                  \
  [[maybe_unused]] const bool suite##_##name##_added =                                  \
      add_cases(#suite, #name, (ranks), (flavors), suite##_##name, __FILE__, __LINE__); \
  void suite##_##name(const Job& job)

#define JOB_TEST(suite, name, ranks) WINDOW_TEST(suite, name, ranks, kNoFlavor)
