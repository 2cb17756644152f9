// For three ranks, of which rank 2 is stopped in each step. The test knows a line by the comment at
// its end. With an argument, it also takes the steps that need messages to wait at all.

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank;
static int pids[3];

static void step(const char* name) {
  MPI_Barrier(MPI_COMM_WORLD);
  // It stops only once the others have left the barrier, which may need its progress.
  for (int other = 0; other < 2; ++other) {
    if (rank == other) MPI_Send(NULL, 0, MPI_BYTE, 2, 0, MPI_COMM_WORLD);
    if (rank == 2) MPI_Recv(NULL, 0, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  if (rank != 2) return;
  fprintf(stderr, "stopping %d for %s\n", pids[2], name);
  raise(SIGSTOP);
}

// Looks many times, since the thread that answers for the rank stops a little later.
static void await_stop_of(int pid) {
  const struct timespec pause = {0, 2000000};
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  for (int looks = 0; looks < 25; nanosleep(&pause, NULL)) {
    char text[256] = "";
    FILE* file = fopen(path, "r");
    if (file == NULL) return;
    if (fgets(text, sizeof text, file) != NULL && strstr(text, ") T ") != NULL) ++looks;
    fclose(file);
  }
}

static MPI_Group group_without(int absent) {
  MPI_Group world;
  MPI_Group others;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_excl(world, 1, &absent, &others);
  return others;
}

static void wait_for_answers(MPI_Win win) {
  int value = 0;
  int index = 0;
  MPI_Request request;
  MPI_Win_lock_all(0, win);
  MPI_Get(&value, 1, MPI_INT, 2, 0, 1, MPI_INT, win);
  MPI_Win_flush_all(win);
  step("flush");
  if (rank != 2) await_stop_of(pids[2]);
  if (rank == 0) MPI_Get(&value, 1, MPI_INT, 2, 0, 1, MPI_INT, win);
  if (rank == 0) MPI_Win_flush(2, win);  // @flush
  if (rank == 1) MPI_Rget(&value, 1, MPI_INT, 2, 0, 1, MPI_INT, win, &request);
  if (rank == 1) MPI_Wait(&request, MPI_STATUS_IGNORE);  // @request
  step("flush_all");
  if (rank != 2) await_stop_of(pids[2]);
  if (rank == 0) MPI_Get(&value, 1, MPI_INT, 2, 0, 1, MPI_INT, win);
  if (rank == 0) MPI_Get(&index, 1, MPI_INT, 1, 0, 1, MPI_INT, win);
  if (rank == 0) MPI_Win_flush_all(win);  // @flush_all
  if (rank == 1) MPI_Rget(&value, 1, MPI_INT, 2, 0, 1, MPI_INT, win, &request);
  if (rank == 1) MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);  // @any_request
  MPI_Win_unlock_all(win);
}

static void wait_for_epochs(MPI_Win win) {
  // Rank 0 starts on both others, and rank 1 waits for both.
  if (rank == 1) MPI_Win_post(group_without(1), 0, win);
  step("start");
  if (rank == 2) MPI_Win_post(group_without(2), 0, win);
  if (rank == 0) MPI_Win_start(group_without(0), 0, win);  // @start
  if (rank == 0) MPI_Win_complete(win);
  step("wait");
  if (rank == 2) {
    MPI_Group only_1;
    MPI_Group_intersection(group_without(0), group_without(2), &only_1);
    MPI_Win_start(only_1, 0, win);
    MPI_Win_complete(win);
  }
  if (rank == 1) {
    MPI_Group only_2;
    MPI_Win_wait(win);  // @wait
    MPI_Group_intersection(group_without(0), group_without(1), &only_2);
    MPI_Win_start(only_2, 0, win);
    MPI_Win_complete(win);
  }
  if (rank == 2) MPI_Win_wait(win);

  if (rank == 2) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
  step("lock");
  if (rank == 0) MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);  // @lock
  if (rank != 1) MPI_Win_unlock(1, win);
  if (rank == 1) MPI_Win_lock_all(0, win);  // @lock_all
  if (rank == 1) MPI_Win_unlock_all(win);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int pid = (int)getpid();
  MPI_Allgather(&pid, 1, MPI_INT, pids, 1, MPI_INT, MPI_COMM_WORLD);
  MPI_Win win;
  int* base = NULL;
  step("create");
  MPI_Win_allocate(4, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);  // @create
  MPI_Win_set_name(win, "halo");
  wait_for_epochs(win);
  if (argc > 1) wait_for_answers(win);
  MPI_Win_free(&win);
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);  // @nameless
  step("free");
  MPI_Win_free(&win);  // @free
  return MPI_Finalize();
}
