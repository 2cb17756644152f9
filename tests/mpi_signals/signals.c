// <plumb/mpi.h>, in a program that is linked to the adapter.

#include <plumb/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require(condition, #condition, __LINE__)

enum { kCells = 4096, kRounds = 50, kData = 0, kRead = 1 };

static int left;
static int right;

static void require(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "signals.c:%d: %s is false\n", line, condition);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static int refused(int code, int error_class, const char* words) {
  int found = MPI_SUCCESS;
  int length = 0;
  char text[MPI_MAX_ERROR_STRING] = "";
  MPI_Error_class(code, &found);
  MPI_Error_string(code, text, &length);
  return found == error_class && strstr(text, words) != NULL;
}

// -1 if the window's info has no such key.
static long signals_of(MPI_Win win) {
  MPI_Info info;
  char value[16] = "";
  int found = 0;
  MPI_Win_get_info(win, &info);
  MPI_Info_get(info, "plumb_signals", sizeof value - 1, value, &found);
  MPI_Info_free(&info);
  return found ? strtol(value, NULL, 10) : -1;
}

// A short put, a long one and a strided one take turns.
static void pass_rounds(MPI_Win win, const int* cells) {
  static int sent[kCells];
  MPI_Datatype every_second;
  MPI_Type_vector(kCells / 2, 1, 2, MPI_INT, &every_second);
  MPI_Type_commit(&every_second);
  MPI_Win_lock_all(0, win);
  for (int round = 1; round <= kRounds; ++round) {
    const int count = round % 3 == 0 ? 2 : kCells / 2;
    const int strided = round % 3 == 1;
    for (int i = 0; i < count; ++i) sent[i] = round + i;
    plumb_mpi_signal_wait(kRead, round - 1, win);
    plumb_mpi_put_signal(sent, count, MPI_INT, right, 1, strided ? 1 : count,
                         strided ? every_second : MPI_INT, kData, 2, win);
    plumb_mpi_signal_wait(kData, 2 * (int64_t)round, win);
    for (int i = 0; i < count; ++i) REQUIRE(cells[1 + (strided ? 2 * i : i)] == round + i);
    plumb_mpi_signal(left, kRead, 1, win);
    MPI_Win_flush_local(right, win);
  }
  MPI_Win_unlock_all(win);
  MPI_Type_free(&every_second);

  int which = -1;
  int64_t count = 0;
  plumb_mpi_signal_wait_any(2, (int[]){kData, kRead}, (int64_t[]){1000, kRounds}, &which, win);
  plumb_mpi_signal_count(kData, &count, win);
  REQUIRE(which == 1 && count == 2 * (int64_t)kRounds);
}

// The send ends only if its rank drives the host while it waits for the signal.
static void drive_the_host(MPI_Win win) {
  enum { kBytes = 4 << 20 };
  static char sent[kBytes];
  static char received[kBytes];
  MPI_Request request;
  MPI_Isend(sent, kBytes, MPI_CHAR, right, 0, MPI_COMM_WORLD, &request);
  MPI_Win_lock_all(0, win);
  if (right == 1) plumb_mpi_signal_wait(2, 1, win);
  MPI_Recv(received, kBytes, MPI_CHAR, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  plumb_mpi_signal(left, 2, 1, win);
  MPI_Win_unlock_all(win);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void be_refused(MPI_Win win) {
  const int one = 1;
  int64_t count = -1;
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  REQUIRE(refused(plumb_mpi_signal(right, 3, 1, win), MPI_ERR_RMA_SYNC, "no epoch"));
  MPI_Win_lock_all(0, win);
  REQUIRE(refused(plumb_mpi_put_signal(&one, 1, MPI_INT, right, 0, 1, MPI_INT, 16, 1, win),
                  MPI_ERR_ARG, "no signal 16"));
  REQUIRE(refused(plumb_mpi_put_signal(&one, 1, MPI_INT, right, 0, 1, MPI_INT, 3, 0, win),
                  MPI_ERR_ARG, "at least 1"));
  REQUIRE(refused(plumb_mpi_put_signal(&one, 1, MPI_INT, right, kCells, 1, MPI_INT, 3, 1, win),
                  MPI_ERR_RMA_RANGE, "outside"));
  REQUIRE(refused(plumb_mpi_put_signal(&one, 1, MPI_INT, right, 0, 1, MPI_CHAR, 3, 1, win),
                  MPI_ERR_COUNT, "4 bytes"));
  REQUIRE(refused(plumb_mpi_signal_wait_any(0, NULL, NULL, NULL, win), MPI_ERR_COUNT, "length"));
  REQUIRE(plumb_mpi_put_signal(NULL, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, 3, 1, win) == 0);
  REQUIRE(plumb_mpi_signal(MPI_PROC_NULL, 3, 1, win) == MPI_SUCCESS);
  MPI_Win_unlock_all(win);
  MPI_Barrier(MPI_COMM_WORLD);
  REQUIRE(plumb_mpi_signal_count(3, &count, win) == MPI_SUCCESS && count == 0);
}

static void ask_the_hosts_window(void) {
  MPI_Info info;
  MPI_Win win;
  void* base = NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "plumb_serve", "false");
  MPI_Info_set(info, "plumb_signals", "4");
  MPI_Win_allocate(8, 1, info, MPI_COMM_WORLD, &base, &win);
  MPI_Info_free(&info);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  REQUIRE(signals_of(win) == -1);
  REQUIRE(refused(plumb_mpi_signal_wait(0, 1, win), MPI_ERR_RMA_FLAVOR, "the host MPI serves"));
  REQUIRE(refused(plumb_mpi_put_signal(base, 1, MPI_INT, right, 0, 1, MPI_INT, 0, 1, win),
                  MPI_ERR_RMA_FLAVOR, "plumb_mpi_put_signal"));
  MPI_Win_free(&win);
}

int main(int argc, char** argv) {
  static int own[kCells];
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  left = (rank + ranks - 1) % ranks;
  right = (rank + 1) % ranks;

  int* cells[] = {own, NULL};
  MPI_Win windows[2];
  MPI_Win_create(own, sizeof own, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &windows[0]);
  MPI_Win_allocate(sizeof own, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &cells[1], &windows[1]);
  for (int i = 0; i < 2; ++i) {
    REQUIRE(signals_of(windows[i]) == 16);
    pass_rounds(windows[i], cells[i]);
    drive_the_host(windows[i]);
    be_refused(windows[i]);
    MPI_Win_free(&windows[i]);
  }
  ask_the_hosts_window();
  MPI_Finalize();
  return 0;
}
