// Puts and gets written directly on a fabric's library: the yardstick for plumb's ofi and ucx
// transports. They take the place of rma-bench's cases, and use MPI only to meet.

#ifndef PLUMB_BENCH_FABRIC_H
#define PLUMB_BENCH_FABRIC_H

#include "../rma/trial.h"

// Both are collective, on two ranks.
void fabric_open(struct Trial* trial);
void fabric_close(void);

// Each returns when the data has arrived.
void fabric_put(struct Trial* trial);
void fabric_get(struct Trial* trial);

void fabric_progress(void);

// Swaps a record with the other rank. The result is the caller's to free.
void* exchange(const struct Trial* trial, const void* mine, size_t bytes);

// Drives the fabric until every rank has called this.
void serve_until_all_arrive(void);

// Ends the job if `call` returned an error, which in both libraries is a negative number.
void require(long returned, const char* call);

#endif  // PLUMB_BENCH_FABRIC_H
