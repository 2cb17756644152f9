// One case of the plain-MPI benchmark, and the window and buffers that it runs on.

#ifndef PLUMB_BENCH_TRIAL_H
#define PLUMB_BENCH_TRIAL_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Rank 0 is the origin and holds the clock. Rank 1 is the target.
enum { kOrigin = 0, kTarget = 1 };

enum Flavor {
  kAllocated,
  kCreated,        // Over malloc's memory.
  kAllocMem,       // Created, over MPI_Alloc_mem's.
  kDynamic,        // With MPI_Alloc_mem's memory attached.
  kDynamicMalloc,  // With malloc's.
  kShared,
};

struct Window {
  MPI_Win handle;
  void* memory;
};

struct Trial {
  // What was asked for. The offsets count from a page boundary, so that every MPI meets the same
  // alignments.
  enum Flavor flavor;
  double seconds;
  const char* counter;  // A file with a card's count of packets, to read in place of the clock.
  size_t bytes;
  size_t origin_offset;
  size_t target_offset;
  int variant;  // The case's.

  int rank;
  int ranks;
  struct Window window;
  unsigned char* buffer;   // Private, at the origin's offset. Starts as a pattern without zeros.
  unsigned char* exposed;  // In this rank's window, at the target's offset. Starts as zeros.
  MPI_Aint* places;        // The displacement of each rank's `exposed`.
  MPI_Datatype type;       // Freed with the trial, if a case makes one.

  int64_t done;       // Iterations before the current batch.
  bool wrong;         // A case saw a value that it did not expect.
  bool unsupported;   // `prepare` found, on all ranks, that the case cannot run in this job.
  uint64_t checksum;  // Of a program's results so far.
};

struct BenchCase {
  const char* name;
  int variant;  // Tells cases apart that share their functions.
  size_t bytes;
  bool any_size;     // The command line may give another.
  bool threads;      // It needs MPI_THREAD_MULTIPLE.
  size_t spread;     // The window has this many times `bytes`; 0 counts as 1.
  bool own_epochs;   // Otherwise it runs under lock_all.
  bool no_window;    // It makes its own, if any.
  long least_batch;  // Iterations, where a batch has a large fixed cost.
  bool brief;        // It is one of very many, so the watchdog ends it sooner.

  void (*prepare)(struct Trial*);
  // Every rank is called for every batch. One that has no part goes on to wait inside MPI.
  void (*run)(struct Trial*, long iterations);
  // In place of `run`: measures once, and returns the figure at the origin.
  double (*measure)(struct Trial*);
  void (*finish)(void);
  // Turns `image`, which holds zeros, into what this rank's `exposed` must hold at the end.
  void (*expect)(struct Trial*, unsigned char* image);
};

// The program's cases. It ends with a null, and each list with a case that has no name.
extern const struct BenchCase* const kCaseLists[];

// Collective. Sets `*figure` at the origin, in seconds or packets per iteration unless the case
// measures something else, and returns whether all ranks hold the right data.
bool run_trial(const struct BenchCase* which, struct Trial* trial, double* figure);

struct Window open_window(enum Flavor flavor, size_t bytes);
void close_window(enum Flavor flavor, struct Window* window);

MPI_Group group_of(const int* ranks, int count);
void* allocate_zeroed(size_t bytes);
double clock_seconds(void);

// The buffer's pattern must reach the target's window. For a get it starts in every window, and the
// origin's buffer must receive it.
void expect_buffer(struct Trial* trial, unsigned char* image);
void prepare_get(struct Trial* trial);
void expect_buffer_everywhere(struct Trial* trial, unsigned char* image);

// For a case that checks its results in another way. Bytes outside `exposed` must still be zeros.
void accept_contents(struct Trial* trial, unsigned char* image);

#endif  // PLUMB_BENCH_TRIAL_H
