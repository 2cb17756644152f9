// Two whole programs that make many small operations: a distributed hash table and a work-stealing
// queue. An iteration is one run of either, under lock_all, on items that no other run has.

#include <string.h>

#include "cases.h"

enum { kItemsPerRank = 512, kDigestRounds = 24 };

// The work on one item. It is a bijection that keeps 0, so different items have different digests.
static uint64_t digest(uint64_t item) {
  for (int round = 0; round < kDigestRounds; ++round) {
    item = (item ^ (item >> 29)) * 0x9e3779b97f4a7c15U;
  }
  return item ^ (item >> 32);
}

// Items are numbered from 1, by run and then by rank.
static uint64_t first_item(const struct Trial* trial, int64_t run, int rank) {
  return (uint64_t)(run * trial->ranks + rank) * kItemsPerRank + 1;
}

// Makes this rank's stores to its window visible to all.
static void publish(struct Trial* trial) {
  MPI_Win_sync(trial->window.handle);
  MPI_Barrier(MPI_COMM_WORLD);
}

// Either program without its communication. The variant is how often it digests each item. Each
// digest waits for the last, since between MPI calls the processor cannot overlap them either.
static void only_digest(struct Trial* trial, long iterations) {
  for (int64_t left = iterations * trial->variant * kItemsPerRank; left > 0; --left) {
    trial->checksum = digest(trial->checksum + 1);
  }
}

// The hash table ---------------------------------------------------------------------------------
//
// Open addressing over all ranks' slots, a quarter of which fill. Each rank enters its items under
// their digests, and then looks up those of the next rank.

struct Slot {
  uint64_t key;  // 0 while the slot is free.
  uint64_t value;
};

enum { kSlotsPerRank = 4 * kItemsPerRank };

static int owner_of(const struct Trial* trial, uint64_t key) {
  return (int)((uint32_t)(key >> 32) % (uint32_t)trial->ranks);
}

static MPI_Aint slot_place(const struct Trial* trial, int owner, uint64_t index) {
  return trial->places[owner] + (MPI_Aint)(index % kSlotsPerRank * sizeof(struct Slot));
}

// `value` must last until the next flush.
static bool insert(struct Trial* trial, uint64_t key, const uint64_t* value) {
  const MPI_Win window = trial->window.handle;
  const int owner = owner_of(trial, key);
  const uint64_t none = 0;
  for (uint64_t probe = 0; probe < kSlotsPerRank; ++probe) {
    const MPI_Aint place = slot_place(trial, owner, key + probe);
    uint64_t found;
    MPI_Compare_and_swap(&key, &none, &found, MPI_UINT64_T, owner, place, window);
    MPI_Win_flush(owner, window);
    if (found != none) continue;
    MPI_Put(value, 1, MPI_UINT64_T, owner, place + (MPI_Aint)offsetof(struct Slot, value), 1,
            MPI_UINT64_T, window);
    return true;
  }
  return false;
}

// 0 if the key is absent.
static uint64_t find(struct Trial* trial, uint64_t key) {
  const int owner = owner_of(trial, key);
  for (uint64_t probe = 0; probe < kSlotsPerRank; ++probe) {
    struct Slot slot = {0, 0};
    MPI_Get(&slot, 2, MPI_UINT64_T, owner, slot_place(trial, owner, key + probe), 2, MPI_UINT64_T,
            trial->window.handle);
    MPI_Win_flush(owner, trial->window.handle);
    if (slot.key == key || slot.key == 0) return slot.value;
  }
  return 0;
}

static void run_table(struct Trial* trial, long iterations) {
  uint64_t items[kItemsPerRank];
  for (int64_t run = trial->done; run < trial->done + iterations; ++run) {
    memset(trial->exposed, 0, trial->bytes);
    publish(trial);

    const uint64_t own = first_item(trial, run, trial->rank);
    for (uint64_t i = 0; i < kItemsPerRank; ++i) {
      items[i] = own + i;
      trial->wrong |= !insert(trial, digest(items[i]), &items[i]);
    }
    MPI_Win_flush_all(trial->window.handle);
    MPI_Barrier(MPI_COMM_WORLD);

    const uint64_t next = first_item(trial, run, (trial->rank + 1) % trial->ranks);
    for (uint64_t item = next; item < next + kItemsPerRank; ++item) {
      trial->wrong |= find(trial, digest(item)) != item;
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

// The work-stealing queue ------------------------------------------------------------------------
//
// Each rank fills a queue, and one rank gets half of the next one's tasks besides. A rank takes
// tickets from its own queue until that is empty, and then from each of the others.

enum { kSurplus = kItemsPerRank / 2, kMostTasks = kItemsPerRank + kSurplus };

struct Queue {
  int64_t tickets;  // Given out so far. Takers add to it.
  int64_t padding[15];
  uint64_t tasks[kMostTasks];
};

static int64_t queue_length(const struct Trial* trial, int64_t run, int rank) {
  const int64_t burdened = run % (trial->ranks - 1);
  return kItemsPerRank + (rank == burdened ? kSurplus : rank == burdened + 1 ? -kSurplus : 0);
}

static void fill_queue(struct Trial* trial, int64_t run) {
  struct Queue* queue = (struct Queue*)(void*)trial->exposed;
  const int64_t length = queue_length(trial, run, trial->rank);
  const uint64_t first =
      first_item(trial, run, trial->rank) + (length < kItemsPerRank ? kSurplus : 0);
  queue->tickets = 0;
  for (int64_t i = 0; i < length; ++i) queue->tasks[i] = first + (uint64_t)i;
}

// 0 once the queue is empty.
static uint64_t take_task(struct Trial* trial, int victim, int64_t length) {
  const MPI_Win window = trial->window.handle;
  const int64_t one = 1;
  int64_t ticket;
  MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, victim, trial->places[victim], MPI_SUM, window);
  MPI_Win_flush(victim, window);
  if (ticket < 0 || ticket >= length) return 0;
  const size_t offset = offsetof(struct Queue, tasks) + (size_t)ticket * sizeof(uint64_t);
  uint64_t task = 0;
  if (victim == trial->rank) {
    memcpy(&task, trial->exposed + offset, sizeof task);
  } else {
    MPI_Get(&task, 1, MPI_UINT64_T, victim, trial->places[victim] + (MPI_Aint)offset, 1,
            MPI_UINT64_T, window);
    MPI_Win_flush(victim, window);
  }
  return task;
}

static void run_queue(struct Trial* trial, long iterations) {
  for (int64_t run = trial->done; run < trial->done + iterations; ++run) {
    fill_queue(trial, run);
    publish(trial);
    uint64_t sum = 0;
    for (int distance = 0; distance < trial->ranks; ++distance) {
      const int victim = (trial->rank + distance) % trial->ranks;
      const int64_t length = queue_length(trial, run, victim);
      for (uint64_t task; (task = take_task(trial, victim, length)) != 0;) sum += digest(task);
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    trial->checksum += sum;
  }
}

// Every task of every run was done, and only once.
static void expect_all_tasks(struct Trial* trial, unsigned char* image) {
  accept_contents(trial, image);
  uint64_t sum = 0;
  for (uint64_t task = first_item(trial, trial->done, 0) - 1; task > 0; --task) sum += digest(task);
  trial->wrong |= trial->checksum != sum;
}

const struct BenchCase kIrregularProgramCases[] = {
    {.name = "table",
     .bytes = kSlotsPerRank * sizeof(struct Slot),
     .run = run_table,
     .expect = accept_contents},
    {.name = "table-compute", .variant = 2, .bytes = 1, .no_window = true, .run = only_digest},
    {.name = "queue", .bytes = sizeof(struct Queue), .run = run_queue, .expect = expect_all_tasks},
    {.name = "queue-compute", .variant = 1, .bytes = 1, .no_window = true, .run = only_digest},
    {0},
};
