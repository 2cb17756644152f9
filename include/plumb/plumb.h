// plumb: one-sided communication that never makes a misaligned access. This is the C11 API.
//
// - The semantics are those of MPI's one-sided chapter, in the unified memory model.
// - Sizes, offsets and strides are in bytes; a `count` or a `length` counts elements or blocks.
// - Buffers may lie at any address, and may be NULL if they are empty. Only the target of an atomic
//   operation must be aligned, as alignof() says for its type.
// - A call that is refused changes nothing, and plumb_last_error() says why.
// - Every rank of a team makes its collective calls in the same order, one at a time. A bad
//   argument on one rank fails such a call on all, unless it is the team or window itself.
// - Any thread may make any call, but none may free a handle that another is using.
// - `info` is NULL or a list of settings: "no_locks=true; plumb_misaligned_atomics=bounce".

#ifndef PLUMB_PLUMB_H
#define PLUMB_PLUMB_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
// The type that C gives these enumerations. Naming it makes every value legal to pass and check.
#define PLUMB_ENUM_BASE : unsigned int
extern "C" {
#else
#define PLUMB_ENUM_BASE
#endif

#pragma GCC visibility push(default)

// Errors ------------------------------------------------------------------------------------------

typedef enum plumb_status PLUMB_ENUM_BASE {
  PLUMB_OK = 0,
  PLUMB_ERR_ARGUMENT,     // An argument that no code below describes.
  PLUMB_ERR_HANDLE,       // A team, window, layout or request that is null or was freed.
  PLUMB_ERR_RANK,         // A rank outside the team.
  PLUMB_ERR_SIZE,         // Sizes or counts that are negative, overflow or do not fit each other.
  PLUMB_ERR_TYPE,         // An unknown type or operation, or ones that do not go together.
  PLUMB_ERR_SETTING,      // A bad value of an info key or a PLUMB_ variable.
  PLUMB_ERR_ALIGNMENT,    // A misaligned atomic target, or a broken promise of alignment.
  PLUMB_ERR_RANGE,        // Outside the window or its attached regions.
  PLUMB_ERR_SYNC,         // A call that is not allowed at this point, such as outside an epoch.
  PLUMB_ERR_ATTACH,       // A region that overlaps another or is not attached.
  PLUMB_ERR_FLAVOR,       // A call that this kind of window lacks.
  PLUMB_ERR_NO_MEMORY,    // More memory than there is.
  PLUMB_ERR_LIMIT,        // Past a limit of plumb or of the process.
  PLUMB_ERR_UNREACHABLE,  // No allowed transport joins two ranks, or they are incompatible.
  PLUMB_ERR_PEER,         // Another rank, or the connection to it, has failed.
  PLUMB_ERR_SYSTEM,       // A system call, the launcher or a fabric has failed.
} plumb_status;

// The cause of this thread's latest failure, or "". Valid until its next failure.
const char* plumb_last_error(void);

// The library's version, such as "1.2.3".
const char* plumb_version(void);

// Handles -----------------------------------------------------------------------------------------

// Handles are values: copy them freely, and leave their fields to plumb. All zeros is the null
// handle. Freeing a handle nulls it and makes its copies stale; freeing the null handle does
// nothing.

// An ordered set of processes.
typedef struct plumb_team {
  uint64_t id;
} plumb_team;

// Memory that the ranks of a team expose to each other.
typedef struct plumb_window {
  uint64_t id;
} plumb_window;

// The type and the places of the elements on one side of a transfer.
typedef struct plumb_layout {
  uint64_t id;
  int64_t count;
} plumb_layout;

// An operation that may be under way. It owns nothing, and the null request is complete.
typedef struct plumb_request {
  uint64_t id[3];
} plumb_request;

// Elements ----------------------------------------------------------------------------------------

// Types and operations have distinct values, so that swapping the two is an error.
typedef enum plumb_type PLUMB_ENUM_BASE {
  PLUMB_BYTE = 0x100,
  PLUMB_BOOL,
  PLUMB_INT8,
  PLUMB_INT16,
  PLUMB_INT32,
  PLUMB_INT64,
  PLUMB_UINT8,
  PLUMB_UINT16,
  PLUMB_UINT32,
  PLUMB_UINT64,
  PLUMB_FLOAT,
  PLUMB_DOUBLE,
  PLUMB_LONG_DOUBLE,
  PLUMB_FLOAT_COMPLEX,
  PLUMB_DOUBLE_COMPLEX,
  PLUMB_LONG_DOUBLE_COMPLEX,
  // For PLUMB_MINLOC and PLUMB_MAXLOC: struct { float value; int index; } and so on.
  PLUMB_FLOAT_INT,
  PLUMB_DOUBLE_INT,
  PLUMB_LONG_INT,
  PLUMB_INT_INT,
  PLUMB_SHORT_INT,
  PLUMB_LONG_DOUBLE_INT,
} plumb_type;

typedef enum plumb_op PLUMB_ENUM_BASE {
  PLUMB_NO_OP = 0x200,  // Only for the calls that fetch.
  PLUMB_REPLACE,
  PLUMB_SUM,
  PLUMB_PROD,
  PLUMB_MIN,
  PLUMB_MAX,
  PLUMB_LAND,
  PLUMB_LOR,
  PLUMB_LXOR,
  PLUMB_BAND,
  PLUMB_BOR,
  PLUMB_BXOR,
  PLUMB_MINLOC,
  PLUMB_MAXLOC,
} plumb_op;

// The job and its teams ---------------------------------------------------------------------------

// Joins the launcher's job, or makes a job of one rank if there is no launcher. Collective, and
// once per process. An MPI program calls plumb_team_create() instead.
plumb_status plumb_init(plumb_team* world);

// Ends what plumb_init() began, and frees every window and team that is left. Collective.
plumb_status plumb_finalize(void);

// Ends this process, and the job that plumb_init() joined, with this exit status.
__attribute__((__noreturn__)) void plumb_abort(int exit_status);

// Gathers `bytes` bytes from every rank into `all`, in rank order. Returns 0 for success.
typedef int (*plumb_all_gather_fn)(const void* mine, void* all, int64_t bytes, void* context);

// Makes a team of the processes that `all_gather` joins, calling it only before it returns.
// Collective. Needs no plumb_init() or plumb_finalize(), and leaves the launcher alone.
plumb_status plumb_team_create(int rank, int size, plumb_all_gather_fn all_gather, void* context,
                               plumb_team* team);

// Makes a team for each color, ordered by key and then by rank. A negative color gives the null
// team. Collective.
plumb_status plumb_team_split(plumb_team team, int color, int key, plumb_team* part);

// Not collective. The team's windows and parts live on. The world is freed by plumb_finalize().
plumb_status plumb_team_free(plumb_team* team);

// These return -1 if the handle is bad.
int plumb_team_rank(plumb_team team);
int plumb_team_size(plumb_team team);

// Writes the names of the transports that join this rank to `rank`, such as "shm,cma".
plumb_status plumb_team_transports(plumb_team team, int rank, char* text, int64_t capacity);

plumb_status plumb_barrier(plumb_team team);
plumb_status plumb_broadcast(plumb_team team, int root, void* data, int64_t bytes);
// `all` receives `bytes` bytes from each rank. `mine` may be this rank's part of it.
plumb_status plumb_all_gather(plumb_team team, const void* mine, void* all, int64_t bytes);
// Block r of `source` goes to rank r, and block r of `result` comes from rank r. The two may be the
// same buffer.
plumb_status plumb_all_to_all(plumb_team team, const void* source, void* result,
                              int64_t bytes_per_rank);
// In place. Every rank gets the same bits.
plumb_status plumb_all_reduce(plumb_team team, void* data, int64_t count, plumb_type type,
                              plumb_op op);

// Memory and windows ------------------------------------------------------------------------------

// `alignment` is 0 or a power of two up to 1 GiB. Memory is aligned to the largest of it, the
// setting mpi_minimum_memory_alignment and 128 bytes.

// Needs no team. A window over this memory is as fast as an allocated one.
plumb_status plumb_alloc(int64_t bytes, int64_t alignment, const char* info, void** memory);
plumb_status plumb_free(void* memory);

// The four kinds of window. Each call is collective, and each rank gives its own size.
// Over new memory, filled with zeros. `base` may be NULL.
plumb_status plumb_window_allocate(plumb_team team, int64_t bytes, int64_t alignment,
                                   const char* info, void** base, plumb_window* window);
// The same, for ranks of one node that also load and store each other's segments. These adjoin in
// rank order, and only the first is aligned, unless `info` has alloc_shared_noncontig=true.
plumb_status plumb_window_allocate_shared(plumb_team team, int64_t bytes, int64_t alignment,
                                          const char* info, void** base, plumb_window* window);
// Over the caller's memory.
plumb_status plumb_window_create(plumb_team team, void* base, int64_t bytes, const char* info,
                                 plumb_window* window);
// Over whatever each rank attaches. An offset in it is an address at the target.
plumb_status plumb_window_create_dynamic(plumb_team team, const char* info, plumb_window* window);

// Collective. Refused while any rank has an epoch open.
plumb_status plumb_window_free(plumb_window* window);

plumb_status plumb_window_attach(plumb_window window, void* base, int64_t bytes);
plumb_status plumb_window_detach(plumb_window window, const void* base);

// Where this process can load and store the memory of `rank`: 0 bytes if it cannot.
plumb_status plumb_window_segment(plumb_window window, int rank, void** base, int64_t* bytes);

// Writes the value that is in force for one info key.
plumb_status plumb_window_get_info(plumb_window window, const char* key, char* text,
                                   int64_t capacity);
// Collective.
plumb_status plumb_window_set_info(plumb_window window, const char* info);

// Operations on adjacent data ---------------------------------------------------------------------

// Each acts on the memory of `rank`, `offset` bytes into its window. Its buffers are plumb's until
// a flush or the end of the epoch completes it. But a source of up to PLUMB_SHORT_SOURCE bytes, and
// a comparand, are the caller's again when the call returns; that holds for every operation below.
enum { PLUMB_SHORT_SOURCE = 64 };

plumb_status plumb_put(plumb_window window, int rank, int64_t offset, const void* source,
                       int64_t bytes);
plumb_status plumb_get(plumb_window window, int rank, int64_t offset, void* result, int64_t bytes);

// These are atomic, element by element. `result` receives what the target held before.
plumb_status plumb_accumulate(plumb_window window, int rank, int64_t offset, const void* source,
                              int64_t count, plumb_type type, plumb_op op);
plumb_status plumb_get_accumulate(plumb_window window, int rank, int64_t offset, const void* source,
                                  void* result, int64_t count, plumb_type type, plumb_op op);
plumb_status plumb_fetch_and_op(plumb_window window, int rank, int64_t offset, const void* source,
                                void* result, plumb_type type, plumb_op op);
// Stores `source` if the target equals `compare`. For integers, PLUMB_BOOL and PLUMB_BYTE.
plumb_status plumb_compare_and_swap(plumb_window window, int rank, int64_t offset,
                                    const void* source, const void* compare, void* result,
                                    plumb_type type);

// The same two, but complete at both ends on return, so `result` has its value. They need a lock
// on `rank`, and neither complete nor order any other put or get.
plumb_status plumb_atomic_fetch_and_op(plumb_window window, int rank, int64_t offset,
                                       const void* source, void* result, plumb_type type,
                                       plumb_op op);
plumb_status plumb_atomic_compare_and_swap(plumb_window window, int rank, int64_t offset,
                                           const void* source, const void* compare, void* result,
                                           plumb_type type);

// Signals -----------------------------------------------------------------------------------------

// Each rank of a window has counters, as many as the info key plumb_signals says: 16 by default.
// They start at 0 and only grow, up to INT64_MAX. One process's signals to one counter arrive in
// order, and with no further call. Signaling needs an access epoch on `rank`, and a flush completes
// it; waiting and counting need none.

// Puts, and adds `amount`, which is at least 1, to a counter of `rank` once that data is there.
plumb_status plumb_put_signal(plumb_window window, int rank, int64_t offset, const void* source,
                              int64_t bytes, int signal, int64_t amount);
// Adds to it once all of this process's earlier puts and accumulates to `rank`, on this window, are
// there.
plumb_status plumb_signal(plumb_window window, int rank, int signal, int64_t amount);
// Returns when this rank's counter is at least `count`. The data behind those signals can then be
// loaded.
plumb_status plumb_signal_wait(plumb_window window, int signal, int64_t count);
// The same for the first of several counters; `which` receives its index in the lists.
plumb_status plumb_signal_wait_any(plumb_window window, const int* signals, const int64_t* counts,
                                   int length, int* which);
// Does not wait, but serves peers and makes data visible as a wait does.
plumb_status plumb_signal_count(plumb_window window, int signal, int64_t* count);

// Operations with layouts and requests ------------------------------------------------------------

// `count` adjacent elements. Costs nothing and need not be freed; it is checked where it is used.
plumb_layout plumb_contiguous(int64_t count, plumb_type type);
// `count` copies of `block`, starting `stride` bytes apart. Nest it for more dimensions.
plumb_status plumb_layout_strided(plumb_layout block, int64_t count, int64_t stride,
                                  plumb_layout* layout);
// `count` blocks: block i starts at byte offsets[i] and has lengths[i] elements, or one if
// `lengths` is NULL.
plumb_status plumb_layout_indexed(plumb_type type, int64_t count, const int64_t* offsets,
                                  const int64_t* lengths, plumb_layout* layout);
// Operations and layouts that use it are not affected.
plumb_status plumb_layout_free(plumb_layout* layout);

// The general forms. `request` may be NULL; otherwise the call needs a lock on its target, and the
// request completes when the call's buffers are the caller's again.
plumb_status plumb_put_layout(plumb_window window, int rank, int64_t offset,
                              plumb_layout target_layout, const void* source,
                              plumb_layout source_layout, plumb_request* request);
plumb_status plumb_get_layout(plumb_window window, int rank, int64_t offset,
                              plumb_layout target_layout, void* result, plumb_layout result_layout,
                              plumb_request* request);
plumb_status plumb_accumulate_layout(plumb_window window, int rank, int64_t offset,
                                     plumb_layout target_layout, const void* source,
                                     plumb_layout source_layout, plumb_op op,
                                     plumb_request* request);
// PLUMB_NO_OP ignores `source` and its layout.
plumb_status plumb_get_accumulate_layout(plumb_window window, int rank, int64_t offset,
                                         plumb_layout target_layout, const void* source,
                                         plumb_layout source_layout, void* result,
                                         plumb_layout result_layout, plumb_op op,
                                         plumb_request* request);

// As plumb_put_signal().
plumb_status plumb_put_signal_layout(plumb_window window, int rank, int64_t offset,
                                     plumb_layout target_layout, const void* source,
                                     plumb_layout source_layout, int signal, int64_t amount);

// A request that has completed becomes null.
plumb_status plumb_request_wait(plumb_request* request);
plumb_status plumb_request_test(plumb_request* request, bool* done);

// Synchronization ---------------------------------------------------------------------------------

// `assertions` is 0, or promises that may save work. They mean what MPI_MODE_NOCHECK and its kin
// do.
enum {
  PLUMB_NO_CHECK = 1 << 0,    // For the locks, post and start.
  PLUMB_NO_STORE = 1 << 1,    // For fence and post.
  PLUMB_NO_PUT = 1 << 2,      // For fence and post.
  PLUMB_NO_PRECEDE = 1 << 3,  // For fence.
  PLUMB_NO_SUCCEED = 1 << 4,  // For fence.
};

// Completes every rank's operations and lets new ones begin. Collective, but a bad argument fails
// only this rank's call, which must then be made again.
plumb_status plumb_fence(plumb_window window, int assertions);

typedef enum plumb_lock_kind PLUMB_ENUM_BASE {
  PLUMB_SHARED = 0x300,
  PLUMB_EXCLUSIVE
} plumb_lock_kind;

// Passive target: the target takes no part. Unlocking completes the operations.
plumb_status plumb_lock(plumb_window window, int rank, plumb_lock_kind kind, int assertions);
// Waits for no holder. Unless `acquired` is true, no epoch has begun. It is never deferred.
plumb_status plumb_try_lock(plumb_window window, int rank, plumb_lock_kind kind, int assertions,
                            bool* acquired);
plumb_status plumb_unlock(plumb_window window, int rank);
// A shared lock on every rank.
plumb_status plumb_lock_all(plumb_window window, int assertions);
plumb_status plumb_unlock_all(plumb_window window);
// Under a lock, these complete this rank's operations at the target...
plumb_status plumb_flush(plumb_window window, int rank);
plumb_status plumb_flush_all(plumb_window window);
// ...or just so far that their buffers are the caller's again.
plumb_status plumb_flush_local(plumb_window window, int rank);
plumb_status plumb_flush_local_all(plumb_window window);
// Orders this rank's loads and stores of window memory against others' accesses.
plumb_status plumb_sync(plumb_window window);

// Active target among neighbors. A target exposes its memory from post until wait, or until a test
// says done; an origin accesses it from start until complete.
plumb_status plumb_post(plumb_window window, const int* origins, int count, int assertions);
plumb_status plumb_wait(plumb_window window);
plumb_status plumb_test(plumb_window window, bool* done);
plumb_status plumb_start(plumb_window window, const int* targets, int count, int assertions);
plumb_status plumb_complete(plumb_window window);

#pragma GCC visibility pop

#undef PLUMB_ENUM_BASE

#ifdef __cplusplus
}
#endif

#endif  // PLUMB_PLUMB_H
