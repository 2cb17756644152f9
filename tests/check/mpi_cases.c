// Wrong MPI programs, each with a right twin, for three ranks. score.py reads what this announces,
// and expects each finding at lines that end in "// !".
//
// Usage: mpi_cases allocate|create|shared|dynamic [CASE]

#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kRanks = 3, kCells = 64 };

static int rank;
static bool mended;  // The twin is running.
static MPI_Win win;
static volatile int* cells;  // This rank's part of the window.
static MPI_Aint bases[kRanks];
static volatile int sink;
static const int one = 1;

static MPI_Aint at(int target, int cell) { return bases[target] + cell * (MPI_Aint)sizeof(int); }

#define INTS(count, target, cell) count, MPI_INT, target, at(target, cell), count, MPI_INT
#define PUT(source, target, cell) MPI_Put(source, INTS(1, target, cell), win)
#define GET(result, target, cell) MPI_Get(result, INTS(1, target, cell), win)
#define ADD(source, target, cell) MPI_Accumulate(source, INTS(1, target, cell), MPI_SUM, win)

static void fence(void) { MPI_Win_fence(0, win); }
static void barrier(void) { MPI_Barrier(MPI_COMM_WORLD); }
static void lock_all(void) { MPI_Win_lock_all(0, win); }
static void unlock_all(void) { MPI_Win_unlock_all(win); }
static void send_to(int other) { MPI_Send(NULL, 0, MPI_INT, other, 0, MPI_COMM_WORLD); }
static void receive_from(int other) {
  MPI_Recv(NULL, 0, MPI_INT, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static MPI_Group group_of(int count, const int* ranks) {
  MPI_Group world;
  MPI_Group group;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, count, ranks, &group);
  MPI_Group_free(&world);
  return group;
}

static void post(int origin, int assertions) {
  MPI_Group group = group_of(1, &origin);
  MPI_Win_post(group, assertions, win);  // !
  MPI_Group_free(&group);
}

static void start(int target, int assertions) {
  MPI_Group group = group_of(1, &target);
  MPI_Win_start(group, assertions, win);  // !
  MPI_Group_free(&group);
}

// Buffers -----------------------------------------------------------------------------------------

static void source_changed(void) {
  int value = 1;
  fence();
  if (rank == 0) PUT(&value, 1, 0);  // !
  if (mended) fence();
  *(volatile int*)&value = 2;  // !
  fence();
}

static void long_source_changed(void) {
  int values[kCells] = {0};
  lock_all();
  if (rank == 0) MPI_Accumulate(values, INTS(kCells, 1, 0), MPI_SUM, win);  // !
  MPI_Win_flush_local(mended ? 1 : 2, win);
  ((volatile int*)values)[40] = 2;
  unlock_all();
}

static void result_loaded(void) {
  int value = 0;
  lock_all();
  if (rank == 0) GET(&value, 1, 0);  // !
  if (mended) MPI_Win_flush_local_all(win);
  sink = *(volatile int*)&value;  // !
  unlock_all();
}

static void result_stored(void) {
  int values[4] = {0};
  MPI_Request request = MPI_REQUEST_NULL;
  lock_all();
  if (rank == 0) MPI_Rget(values, INTS(4, 1, 0), win, &request);  // !
  if (mended) MPI_Wait(&request, MPI_STATUS_IGNORE);
  ((volatile int*)values)[2] = 7;
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  unlock_all();
}

static void other_request_awaited(void) {
  int values[2] = {0};
  MPI_Request requests[2];
  lock_all();
  if (rank == 0) {
    MPI_Rput(&values[0], INTS(1, 1, 0), win, &requests[0]);  // !
    MPI_Rput(&values[1], INTS(1, 1, 1), win, &requests[1]);
    MPI_Wait(&requests[mended ? 0 : 1], MPI_STATUS_IGNORE);
    *(volatile int*)&values[0] = 7;  // !
    MPI_Wait(&requests[mended ? 1 : 0], MPI_STATUS_IGNORE);
  }
  unlock_all();
}

static void result_put_on(void) {
  int value = 0;
  fence();
  if (rank == 0) GET(&value, 1, 0);  // !
  if (mended) fence();
  if (rank == 0) PUT(&value, 2, 0);  // !
  fence();
}

static void result_sent(void) {
  int value = 0;
  lock_all();
  if (rank == 0) {
    GET(&value, 1, 0);  // !
    if (mended) MPI_Win_flush_local(1, win);
    MPI_Send(&value, 1, MPI_INT, 2, 0, MPI_COMM_WORLD);  // !
  } else if (rank == 2) {
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  unlock_all();
}

// Between origins ---------------------------------------------------------------------------------

static void two_puts(void) {
  fence();
  if (rank != 1) PUT(&one, 1, mended ? rank : 0);  // !
  fence();
}

static void two_puts_in_oddly_named_window(void) {
  fence();
  if (rank != 1) PUT(&one, 1, mended ? rank : 0);  // !
  fence();
}

static void put_and_get(void) {
  int value = 0;
  fence();
  if (rank == 0) PUT(&one, 1, 5);  // !
  if (mended) fence();
  if (rank == 2) GET(&value, 1, 5);  // !
  fence();
}

static void put_and_accumulate(void) {
  fence();
  if (rank == 0) ADD(&one, 1, 0);             // !
  if (rank == 2 && !mended) PUT(&one, 1, 0);  // !
  if (rank == 2 && mended) ADD(&one, 1, 0);
  fence();
}

static void local_flush_between_puts(void) {
  lock_all();
  if (rank == 0) {
    PUT(&one, 1, 0);  // !
    (mended ? MPI_Win_flush : MPI_Win_flush_local)(1, win);
    PUT(&one, 1, 0);  // !
  }
  unlock_all();
}

static void request_before_message(void) {
  int value = 0;
  lock_all();
  if (rank == 0) {
    MPI_Request request;
    MPI_Rput(&one, INTS(1, 1, 0), win, &request);  // !
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (mended) MPI_Win_flush(1, win);
    send_to(2);
    receive_from(2);
  } else if (rank == 2) {
    receive_from(0);
    GET(&value, 1, 0);  // !
    MPI_Win_flush(1, win);
    send_to(0);
  }
  unlock_all();
}

static void shared_locks(void) {
  MPI_Win_lock(mended ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 1, 0, win);
  PUT(&one, 1, 0);  // !
  MPI_Win_unlock(1, win);
}

static void message_from_third_rank(void) {
  int value = 0;
  lock_all();
  if (rank == 0) {
    PUT(&one, 1, 0);  // !
    MPI_Win_flush(1, win);
    send_to(1);
  } else if (rank == 1) {
    if (mended) receive_from(0);
    send_to(2);
    if (!mended) receive_from(0);
  } else {
    receive_from(1);
    GET(&value, 1, 0);  // !
  }
  unlock_all();
}

static void receive_not_awaited(void) {
  int value = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  lock_all();
  if (rank == 0) {
    PUT(&one, 1, 0);  // !
    MPI_Win_flush(1, win);
    MPI_Isend(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD, &request);
  } else if (rank == 2) {
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    if (mended) MPI_Wait(&request, MPI_STATUS_IGNORE);
    GET(&value, 1, 0);  // !
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  unlock_all();
}

static void persistent_send_too_early(void) {
  int value = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  lock_all();
  if (rank == 0) {
    MPI_Send_init(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD, &request);
    if (!mended) MPI_Start(&request);
    PUT(&one, 1, 0);  // !
    MPI_Win_flush(1, win);
    if (mended) MPI_Start(&request);
    for (int done = 0; done == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
  } else if (rank == 2) {
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    GET(&value, 1, 0);  // !
    receive_from(0);
  }
  unlock_all();
}

static void broadcast_from_reader(void) {
  int value = 0;
  int token = 0;
  lock_all();
  if (rank == 0) PUT(&one, 1, 0);  // !
  MPI_Win_flush_all(win);
  MPI_Bcast(&token, 1, MPI_INT, mended ? 0 : 2, MPI_COMM_WORLD);
  if (rank == 2) GET(&value, 1, 0);  // !
  unlock_all();
}

static void nonblocking_barrier_not_awaited(void) {
  int value = 0;
  MPI_Request request;
  lock_all();
  if (rank == 0) PUT(&one, 1, 0);  // !
  MPI_Win_flush_all(win);
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int done = !mended; done == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  if (rank == 2) GET(&value, 1, 0);  // !
  for (int done = 0; done == 0;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  unlock_all();
}

static void flag_before_flush(void) {
  int value = 0;
  lock_all();
  if (rank == 0) {
    PUT(&one, 1, 0);  // !
    if (mended) MPI_Win_flush(1, win);
    ADD(&one, 1, 1);
    MPI_Win_flush(1, win);
  } else if (rank == 2) {
    for (int flag = 0; flag == 0; MPI_Win_flush(1, win)) {
      MPI_Fetch_and_op(NULL, &flag, MPI_INT, 1, at(1, 1), MPI_NO_OP, win);
    }
    GET(&value, 1, 0);  // !
  }
  unlock_all();
}

static void fence_of_other_window(void) {
  int value = 0;
  MPI_Win other;
  void* memory = NULL;
  MPI_Win_allocate(0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&memory, &other);
  lock_all();
  if (rank == 0) PUT(&one, 1, 0);  // !
  if (mended) MPI_Win_flush(1, win);
  MPI_Win_fence(0, other);
  if (rank == 2) GET(&value, 1, 0);  // !
  unlock_all();
  MPI_Win_free(&other);
}

static void one_exposure_for_two(void) {
  int value = 0;
  if (rank == 1 && mended) {
    for (int origin = 0; origin < kRanks; origin += 2) {
      post(origin, 0);
      MPI_Win_wait(win);
    }
  } else if (rank == 1) {
    MPI_Group both = group_of(2, (int[]){0, 2});
    MPI_Win_post(both, 0, win);
    MPI_Win_wait(win);
    MPI_Group_free(&both);
  } else {
    start(1, 0);
    if (rank == 0) PUT(&one, 1, 0);    // !
    if (rank == 2) GET(&value, 1, 0);  // !
    MPI_Win_complete(win);
  }
}

static void columns_meet(void) {
  const int values[8] = {0};
  MPI_Datatype column;
  MPI_Type_vector(8, 1, rank == 0 || mended ? 4 : 3, MPI_INT, &column);
  MPI_Type_commit(&column);
  fence();
  if (rank != 1) MPI_Put(values, 8, MPI_INT, 1, at(1, rank), 1, column, win);  // !
  fence();
  MPI_Type_free(&column);
}

static void* put_in_thread(void* unused) {
  PUT(&one, 1, 0);  // !
  if (mended) MPI_Win_flush(1, win);
  return unused;
}

static void thread_leaves_put_open(void) {
  int value = 0;
  lock_all();
  if (rank == 0) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, put_in_thread, NULL) != 0) abort();
    pthread_join(thread, NULL);
  }
  barrier();
  if (rank == 2) GET(&value, 1, 0);  // !
  barrier();
  unlock_all();
}

// Accumulates -------------------------------------------------------------------------------------

static void types_differ(void) {
  MPI_Datatype type = rank == 0 || mended ? MPI_INT : MPI_FLOAT;
  fence();
  if (rank != 1) MPI_Accumulate(&one, 1, type, 1, at(1, 0), 1, type, MPI_SUM, win);  // !
  fence();
}

static void elements_misaligned(void) {
  const int values[2] = {1, 1};
  const MPI_Aint where = at(1, 0) + (mended ? 2 : 1) * rank;
  fence();
  if (rank != 1) MPI_Accumulate(values, 2, MPI_INT, 1, where, 2, MPI_INT, MPI_SUM, win);  // !
  fence();
}

static void reductions_differ(void) {
  fence();
  MPI_Accumulate(&one, INTS(1, 1, 0), rank == 0 || mended ? MPI_SUM : MPI_PROD, win);  // !
  fence();
}

// The target's own accesses -----------------------------------------------------------------------

static void load_in_epoch(void) {
  fence();
  if (rank == 0) PUT(&one, 1, 0);               // !
  if (rank == 1) sink = cells[mended ? 1 : 0];  // !
  fence();
}

static void store_during_get(void) {
  int value = 0;
  fence();
  if (rank == 0) GET(&value, 1, 37);  // !
  if (rank == 1) cells[mended ? 38 : 37] = 9;
  fence();
}

static void store_during_accumulate(void) {
  fence();
  if (rank == 0) ADD(&one, 1, 2);  // !
  if (mended) fence();
  if (rank == 1) cells[2] = 9;  // !
  fence();
}

static void load_after_local_flush(void) {
  lock_all();
  if (rank == 0) PUT(&one, 1, 0);  // !
  (mended ? MPI_Win_flush_all : MPI_Win_flush_local_all)(win);
  barrier();
  MPI_Win_sync(win);
  if (rank == 1) sink = cells[0];  // !
  barrier();
  unlock_all();
}

static void load_without_lock(void) {
  if (rank == 0 || (rank == 1 && mended)) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    if (rank == 0) PUT(&one, 1, 0);  // !
    if (rank == 1) sink = cells[0];
    MPI_Win_unlock(1, win);
  } else if (rank == 1) {
    sink = cells[0];  // !
  }
}

static void load_before_wait(void) {
  if (rank == 0) {
    start(1, 0);
    PUT(&one, 1, 0);  // !
    MPI_Win_complete(win);
    send_to(1);
  } else if (rank == 1) {
    post(0, 0);
    receive_from(0);
    if (!mended) sink = cells[0];  // !
    MPI_Win_wait(win);
    sink = cells[0];
  }
}

static void data_polled_for(void) {
  const int values[4] = {1, 1, 1, 1};
  lock_all();
  if (rank == 0) {
    MPI_Put(values, INTS(4, 1, 0), win);  // !
    MPI_Win_flush(1, win);
    ADD(&one, 1, 4);
    MPI_Win_flush(1, win);
  } else if (rank == 1) {
    while (mended && cells[4] == 0) MPI_Win_sync(win);
    if (mended) MPI_Win_sync(win);
    sink = cells[0];  // !
  }
  unlock_all();
}

// Rank 0 writes data, and then raises a flag that has no watchpoint. In the wrong twin, nothing
// completes the data before that.
enum { kFlag = 30 };
static void put_and_raise_flag(void) {
  const int values[4] = {1, 1, 1, 1};
  MPI_Put(values, INTS(4, 1, 0), win);  // !
  if (mended) MPI_Win_flush(1, win);
  ADD(&one, 1, kFlag);
  MPI_Win_flush_local(1, win);
}

static void flag_polled_with_flushes(void) {
  int value = 0;
  lock_all();
  if (rank == 0) put_and_raise_flag();
  if (rank == 0 && mended) MPI_Win_flush(1, win);
  if (rank == 1) {
    while (mended && cells[kFlag] == 0) MPI_Win_flush(1, win);
    if (mended) MPI_Win_flush(1, win);
    GET(&value, 1, 1);  // !
  }
  barrier();
  unlock_all();
}

static void flag_polled_with_locks(void) {
  int value = 0;
  if (rank == 0) {
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
    put_and_raise_flag();
    if (!mended) barrier();
    MPI_Win_unlock(1, win);
  }
  for (bool is_raised = rank != 1; !is_raised;) {
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
    is_raised = !mended || cells[kFlag] != 0;
    MPI_Win_unlock(1, win);
  }
  if (rank == 1) {
    MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
    GET(&value, 1, 2);  // !
    MPI_Win_unlock(1, win);
  }
  if (rank != 0 && !mended) barrier();
}

static void load_after_other_window(void) {
  void* memory = NULL;
  MPI_Win other;
  MPI_Win_allocate(kCells, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&memory, &other);
  fence();
  if (rank == 0) PUT(&one, 1, 0);  // !
  if (mended) fence();
  MPI_Win_fence(0, other);
  if (rank == 1) sink = cells[0];  // !
  fence();
  MPI_Win_free(&other);
}

// Promises, and what is tolerated -----------------------------------------------------------------

static void false_noprecede(void) {
  fence();
  if (rank == 0) PUT(&one, 1, 0);                       // !
  MPI_Win_fence(mended ? 0 : MPI_MODE_NOPRECEDE, win);  // !
  fence();
}

static void false_noput(void) {
  MPI_Win_fence(rank == (mended ? 2 : 1) ? MPI_MODE_NOPUT : 0, win);  // !
  if (rank == 0) PUT(&one, 1, 0);                                     // !
  fence();
}

static void false_nostore(void) {
  fence();
  if (rank == 0) PUT(&one, 1, 0);
  if (rank == 1 && !mended) cells[20] = 3;
  MPI_Win_fence(MPI_MODE_NOSTORE, win);  // !
}

static void false_nocheck_lock(void) {
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, mended ? rank : 1, MPI_MODE_NOCHECK, win);  // !
  MPI_Win_unlock(mended ? rank : 1, win);
}

static void false_nocheck_start(void) {
  if (rank == 1) post(0, MPI_MODE_NOCHECK);
  if (mended) barrier();
  if (rank == 0) start(1, MPI_MODE_NOCHECK);
  if (rank == 0) MPI_Win_complete(win);
  if (rank == 1) MPI_Win_wait(win);
}

static void false_no_locks(void) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "no_locks", mended ? "false" : "true");
  MPI_Win_set_info(win, info);
  MPI_Info_free(&info);
  MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);  // !
  MPI_Win_unlock(1, win);
}

static void flush_without_lock(void) {
  if (mended) lock_all();
  MPI_Win_flush(1, win);  // !
  if (mended) unlock_all();
}

// The last case: its window is never freed.
static void never_freed(void) {
  lock_all();
  PUT(&one, 1, mended ? rank : 0);  // !
  unlock_all();
}

typedef struct {
  const char* name;
  void (*run)(void);
  const char* rule;  // With "watched" if only a watchpoint can see the fault.
} Case;

#define CASE(name, rule) \
  { #name, name, rule }
static const Case kCases[] = {
    CASE(source_changed, "buffer-in-use"),
    CASE(long_source_changed, "buffer-in-use"),
    CASE(result_loaded, "buffer-in-use watched"),
    CASE(result_stored, "buffer-in-use"),
    CASE(other_request_awaited, "buffer-in-use"),
    CASE(result_put_on, "buffer-in-use"),
    CASE(result_sent, "buffer-in-use"),
    CASE(two_puts, "remote-race"),
    {"odd\"name\\\xff", two_puts_in_oddly_named_window, "remote-race"},
    CASE(put_and_get, "remote-race"),
    CASE(put_and_accumulate, "remote-race"),
    CASE(local_flush_between_puts, "remote-race"),
    CASE(request_before_message, "remote-race"),
    CASE(shared_locks, "remote-race"),
    CASE(message_from_third_rank, "remote-race"),
    CASE(receive_not_awaited, "remote-race"),
    CASE(persistent_send_too_early, "remote-race"),
    CASE(broadcast_from_reader, "remote-race"),
    CASE(nonblocking_barrier_not_awaited, "remote-race"),
    CASE(flag_before_flush, "remote-race"),
    CASE(fence_of_other_window, "remote-race"),
    CASE(one_exposure_for_two, "remote-race"),
    CASE(columns_meet, "remote-race"),
    CASE(types_differ, "accumulate-mismatch"),
    CASE(elements_misaligned, "accumulate-mismatch"),
    CASE(reductions_differ, "accumulate-mismatch"),
    CASE(load_in_epoch, "local-race watched"),
    CASE(store_during_get, "local-race"),
    CASE(store_during_accumulate, "local-race watched"),
    CASE(load_after_local_flush, "local-race watched"),
    CASE(load_without_lock, "local-race watched"),
    CASE(load_before_wait, "local-race watched"),
    CASE(data_polled_for, "local-race watched"),
    CASE(flag_polled_with_flushes, "remote-race"),
    CASE(flag_polled_with_locks, "remote-race"),
    CASE(load_after_other_window, "local-race watched"),
    CASE(false_noprecede, "false-assertion"),
    CASE(false_noput, "false-assertion"),
    CASE(false_nostore, "false-assertion"),
    CASE(false_nocheck_lock, "false-assertion"),
    CASE(false_nocheck_start, "false-assertion"),
    CASE(false_no_locks, "false-hint"),
    CASE(flush_without_lock, "forbidden-call"),
    CASE(thread_leaves_put_open, "remote-race"),
    CASE(never_freed, "remote-race"),
};

static void make_window(const char* flavor, const char* name) {
  static int own[2][kCells];
  const MPI_Aint bytes = sizeof own[0];
  void* memory = own[mended];
  MPI_Aint base = 0;
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "plumb_name", name);
  MPI_Info_set(info, "plumb_misaligned_atomics", "bounce");
  if (strcmp(flavor, "allocate") == 0) {
    MPI_Win_allocate(bytes, 1, info, MPI_COMM_WORLD, (void*)&memory, &win);
  } else if (strcmp(flavor, "shared") == 0) {
    MPI_Win_allocate_shared(bytes, 1, info, MPI_COMM_WORLD, (void*)&memory, &win);
  } else if (strcmp(flavor, "create") == 0) {
    MPI_Win_create(memory, bytes, 1, info, MPI_COMM_WORLD, &win);
  } else {
    MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &win);
    MPI_Win_attach(win, memory, bytes);
    MPI_Get_address(memory, &base);
  }
  MPI_Info_free(&info);
  cells = memory;
  for (int cell = 0; cell < kCells; ++cell) cells[cell] = 0;
  MPI_Allgather(&base, 1, MPI_AINT, bases, 1, MPI_AINT, MPI_COMM_WORLD);
}

int main(int count, char** words) {
  int level = MPI_THREAD_SINGLE;
  MPI_Init_thread(&count, &words, MPI_THREAD_SERIALIZED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (size_t i = 0; i < sizeof kCases / sizeof *kCases; ++i) {
    const Case* chosen = &kCases[i];
    if (count > 2 && strcmp(words[2], chosen->name) != 0) continue;
    if (rank == 0) printf("case %s %s\n", chosen->name, chosen->rule);
    // The twin goes first, since a pair of places is reported only once.
    for (int twin = 1; twin >= 0; --twin) {
      char name[64];
      mended = twin != 0;
      snprintf(name, sizeof name, "%s%s", chosen->name, mended ? "-mended" : "");
      make_window(words[1], name);
      chosen->run();
      if (chosen->run != never_freed) MPI_Win_free(&win);
    }
  }
  MPI_Finalize();
  return 0;
}
