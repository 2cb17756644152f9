// For three ranks: each slow habit that the profile advises on, and twins that deserve no advice.
// The test knows a line by the comment at its end. The argument is `habits`, `memory`, `names`,
// or else the name for the windows of parts().

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { kRepeats = 100 };
static int rank;
static const int64_t one = 1;

static MPI_Win window_called(const char* name, volatile int64_t** words) {
  MPI_Win win;
  int64_t* base = NULL;
  MPI_Win_allocate(8 * kRepeats, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
  memset(base, 0, 8 * kRepeats);
  MPI_Win_set_name(win, name);
  if (words != NULL) *words = base;
  MPI_Barrier(MPI_COMM_WORLD);
  return win;
}

static void tell(int other) { MPI_Send(NULL, 0, MPI_BYTE, other, 0, MPI_COMM_WORLD); }
static void hear(int other) {
  MPI_Recv(NULL, 0, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void fill(MPI_Win win) {
  MPI_Win_fence(0, win);
  for (int i = 0; rank == 0 && i < kRepeats; ++i) {
    MPI_Put(&one, 1, MPI_INT64_T, 1, i, 1, MPI_INT64_T, win);  // @fill
  }
  MPI_Win_fence(0, win);
  MPI_Win_free(&win);
}

static void memory(void) {
  MPI_Win win;
  void* own = malloc(8 * kRepeats);
  MPI_Win_create(own, 8 * kRepeats, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &win);  // @malloc
  fill(win);
  free(own);
  MPI_Alloc_mem(8 * kRepeats, MPI_INFO_NULL, &own);
  MPI_Win_create(own, 8 * kRepeats, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &win);  // @alloc_mem
  fill(win);
  MPI_Free_mem(own);
}

static void stack_memory(void) {
  MPI_Win win;
  int64_t own[kRepeats];
  MPI_Win_create(own, sizeof own, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &win);  // @stack
  fill(win);
}

static void flushes(void) {
  MPI_Win win = window_called("flushes", NULL);
  MPI_Win_lock_all(0, win);
  for (int i = 0; rank == 0 && i < kRepeats; ++i) {
    MPI_Put(&one, 1, MPI_INT64_T, 1, i, 1, MPI_INT64_T, win);  // @flushed_put
    MPI_Win_flush(1, win);                                     // @flush_each
  }
  for (int i = 0; rank == 1 && i < kRepeats; ++i) {
    MPI_Put(&one, 1, MPI_INT64_T, 2, i, 1, MPI_INT64_T, win);
    if (i % 5 == 4) MPI_Win_flush(2, win);
  }
  // Data and then its flag.
  for (int i = 0; rank == 2 && i < kRepeats; ++i) {
    MPI_Put(&one, 1, MPI_INT64_T, 0, 1, 1, MPI_INT64_T, win);
    MPI_Win_flush(0, win);
    MPI_Accumulate(&one, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, MPI_SUM, win);
    MPI_Win_flush(0, win);
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
}

// Rank 1 holds the lock for far longer than rank 0 needs to ask for it, several times over.
static void locks(void) {
  MPI_Win win = window_called("locks", NULL);
  const struct timespec hold = {0, 50000000};
  for (int i = 0; i < 5 && rank < 2; ++i) {
    if (rank == 0) hear(1);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 2, 0, win);  // @contended
    if (rank == 1) tell(0);
    if (rank == 1) nanosleep(&hold, NULL);
    MPI_Win_unlock(2, win);
    rank == 0 ? tell(1) : hear(0);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (int i = 0; i < kRepeats; ++i) {
    MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, win);
    MPI_Win_unlock(2, win);
  }
  MPI_Win_free(&win);
}

static void alignment(void) {
  MPI_Win win = window_called("alignment", NULL);
  double values[5] = {0};
  const char* odd = (const char*)values + 1;
  MPI_Win_fence(0, win);
  MPI_Accumulate(odd, 4, MPI_DOUBLE, 1, 0, 4, MPI_DOUBLE, MPI_SUM, win);  // @misaligned
  MPI_Accumulate(values, 4, MPI_DOUBLE, 1, 0, 4, MPI_DOUBLE, MPI_SUM, win);
  MPI_Put(odd, 3, MPI_CHAR, 1, 8 + rank, 3, MPI_CHAR, win);
  MPI_Win_fence(0, win);
  MPI_Win_free(&win);
}

// Rank 2 sets each flag once its reader has looked often enough.
static void flags(void) {
  volatile int64_t* words = NULL;
  MPI_Win win = window_called("flags", &words);
  int64_t seen = 0;
  MPI_Win_lock_all(0, win);
  for (int looks = 0; rank == 0 && seen == 0; ++looks) {
    MPI_Fetch_and_op(NULL, &seen, MPI_INT64_T, 1, 1, MPI_NO_OP, win);  // @remote_flag
    MPI_Win_flush(1, win);
    if (looks == kRepeats) tell(2);
  }
  for (int looks = 0; rank == 1 && words[0] == 0; ++looks) {
    MPI_Win_sync(win);  // @local_flag
    if (looks == kRepeats) tell(2);
  }
  if (rank == 2) {
    hear(0);
    hear(1);
    MPI_Accumulate(&one, 1, MPI_INT64_T, 1, 0, 1, MPI_INT64_T, MPI_REPLACE, win);
    MPI_Accumulate(&one, 1, MPI_INT64_T, 1, 1, 1, MPI_INT64_T, MPI_REPLACE, win);
    MPI_Win_flush(1, win);
  }
  // A word that never changes, and a counter that always does.
  for (int i = 0; i < kRepeats; ++i) {
    MPI_Get(&seen, 1, MPI_INT64_T, 2, 2, 1, MPI_INT64_T, win);
    MPI_Win_flush(2, win);
  }
  for (int i = 0; i < kRepeats; ++i) {
    MPI_Fetch_and_op(&one, &seen, MPI_INT64_T, 2, 3, MPI_SUM, win);
    MPI_Win_flush(2, win);
  }
  MPI_Win_unlock_all(win);
  MPI_Win_free(&win);
}

// No window joins ranks 0 and 1 to rank 2, and none is freed.
static void parts(const char* name) {
  MPI_Comm part;
  MPI_Win win;
  void* base = NULL;
  static int64_t values[1 << 16];
  MPI_Comm_split(MPI_COMM_WORLD, rank / 2, -rank, &part);
  MPI_Win_allocate(sizeof values, 8, MPI_INFO_NULL, part, &base, &win);
  MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
  MPI_Get(values, 1 << 16, MPI_INT64_T, 0, 0, 1 << 16, MPI_INT64_T, win);  // @in_part
  MPI_Win_unlock(0, win);
  MPI_Win_set_name(win, name);
}

static void print_name_and_error(MPI_Win win) {
  char name[MPI_MAX_OBJECT_NAME];
  char error[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Win_get_name(win, name, &length);
  MPI_Error_string(MPI_Put(&one, 1, MPI_INT64_T, 9, 0, 1, MPI_INT64_T, win), error, &length);
  printf("[%s] %s\n", name, strstr(error, "MPI_Put"));
}

static void names(void) {
  MPI_Info info;
  MPI_Win win;
  MPI_Info_create(&info);
  MPI_Info_set(info, "plumb_name", "first");
  MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  print_name_and_error(win);
  MPI_Win_set_name(win, "second");
  print_name_and_error(win);
  MPI_Info_set(info, "plumb_name", "third");
  MPI_Win_set_info(win, info);
  print_name_and_error(win);
  MPI_Win_free(&win);
  MPI_Info_free(&info);
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  print_name_and_error(win);
  MPI_Win_free(&win);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "names") == 0) {
    names();
  } else if (strcmp(argv[1], "memory") == 0) {
    memory();
    stack_memory();
  } else if (strcmp(argv[1], "habits") == 0) {
    memory();
    flushes();
    locks();
    alignment();
    flags();
  } else {
    parts(argv[1]);
  }
  return MPI_Finalize();
}
