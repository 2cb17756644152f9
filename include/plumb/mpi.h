// plumb's signals for MPI programs: "here is data, now use it" in one message. Each adapter has
// these calls; link the one for your MPI, ahead of that MPI.
//
// - Each rank of a window has counters, which start at 0 and only grow. MPI_Win_get_info gives
// their
//   number as plumb_signals. A window that lacks that key is the host MPI's, and has none.
// - One process's signals to one counter arrive in order, and with no further call.
// - Signaling needs an access epoch on `rank`, and a flush completes it. Waiting and counting need
//   none. A source is plumb's until local completion, as for MPI_Put.
// - The calls return MPI's error codes, through the window's error handler.

#ifndef PLUMB_MPI_H
#define PLUMB_MPI_H

#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

// MPI_Put, and then adds `amount`, which is at least 1, to a counter of `rank` once that data is
// there.
int plumb_mpi_put_signal(const void* origin, int count, MPI_Datatype type, int rank,
                         MPI_Aint displacement, int target_count, MPI_Datatype target_type,
                         int signal, int64_t amount, MPI_Win win);
// Adds to it once all of this process's earlier puts and accumulates to `rank`, on this window, are
// there.
int plumb_mpi_signal(int rank, int signal, int64_t amount, MPI_Win win);
// Returns when this rank's counter is at least `count`. The data behind those signals can then be
// loaded.
int plumb_mpi_signal_wait(int signal, int64_t count, MPI_Win win);
// The same for the first of several counters; `which` receives its index in the lists.
int plumb_mpi_signal_wait_any(int length, const int* signals, const int64_t* counts, int* which,
                              MPI_Win win);
// Does not wait, but serves peers and makes data visible as a wait does.
int plumb_mpi_signal_count(int signal, int64_t* count, MPI_Win win);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif  // PLUMB_MPI_H
