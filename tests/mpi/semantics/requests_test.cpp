// Request-based operations, mixed with the host's requests.

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <numeric>

#include "harness/window.hpp"

namespace mpitest {
namespace {

constexpr int kSlots = 7;
using Requests = std::array<MPI_Request, kSlots>;
using Slots = std::vector<int>;

// Calls one of MPI's completion functions once, and returns the slots that it reported.
struct Completer {
  const char* name;
  Slots (*complete)(Requests&);
};

Slots active_slots(const Requests& requests) {
  Slots slots;
  for (int slot = 0; slot < kSlots; ++slot) {
    if (requests.at(slot) != MPI_REQUEST_NULL) slots.push_back(slot);
  }
  return slots;
}

Slots complete_some(decltype(&MPI_Waitsome) call, Requests& requests) {
  Slots slots(kSlots);
  std::array<MPI_Status, kSlots> statuses{};
  int count = 0;
  call(kSlots, requests.data(), &count, slots.data(), statuses.data());
  slots.resize(count);
  return slots;
}

constexpr std::array<Completer, 9> kCompleters{{
    {"Wait",
     [](Requests& requests) {
       const int slot = active_slots(requests).back();
       MPI_Wait(&requests.at(slot), MPI_STATUS_IGNORE);
       return Slots{slot};
     }},
    {"Test",
     [](Requests& requests) {
       const int slot = active_slots(requests).front();
       int done = 0;
       MPI_Test(&requests.at(slot), &done, MPI_STATUS_IGNORE);
       return Slots(done != 0 ? 1 : 0, slot);
     }},
    {"Waitall",
     [](Requests& requests) {
       Slots slots = active_slots(requests);
       std::array<MPI_Status, kSlots> statuses{};
       MPI_Waitall(kSlots, requests.data(), statuses.data());
       return slots;
     }},
    {"Testall",
     [](Requests& requests) {
       const Slots slots = active_slots(requests);
       std::array<MPI_Status, kSlots> statuses{};
       int done = 0;
       MPI_Testall(kSlots, requests.data(), &done, statuses.data());
       return done != 0 ? slots : Slots{};
     }},
    {"Waitany",
     [](Requests& requests) {
       int slot = 0;
       MPI_Waitany(kSlots, requests.data(), &slot, MPI_STATUS_IGNORE);
       return Slots{slot};
     }},
    {"Testany",
     [](Requests& requests) {
       int slot = 0;
       int done = 0;
       MPI_Testany(kSlots, requests.data(), &slot, &done, MPI_STATUS_IGNORE);
       return Slots(done != 0 ? 1 : 0, slot);
     }},
    {"Waitsome", [](Requests& requests) { return complete_some(MPI_Waitsome, requests); }},
    {"Testsome", [](Requests& requests) { return complete_some(MPI_Testsome, requests); }},
    {"Request_get_status",
     [](Requests& requests) {
       const int slot = active_slots(requests).front();
       int done = 0;
       MPI_Request_get_status(requests.at(slot), &done, MPI_STATUS_IGNORE);
       if (done != 0) MPI_Wait(&requests.at(slot), MPI_STATUS_IGNORE);
       return Slots(done != 0 ? 1 : 0, slot);
     }},
}};

// The four operations, each on its own quarter of the peer's window. Once a request is complete
// its result must be there, and its source may be overwritten.
class FourRequests {
 public:
  static Bytes initial(int bytes) { return Bytes(4 * bytes, kOld); }

  FourRequests(const Window& window, int peer, int bytes, MPI_Request* requests)
      : bytes_(bytes), sources_(4, Bytes(bytes, kNew)), results_(4, Bytes(bytes)) {
    MPI_Win win = window.handle();
    MPI_Datatype type = MPI_UINT8_T;
    const auto quarter = [&](int index) { return window.at(peer, index * bytes); };
    MPI_Rput(sources_[0].data(), bytes, type, peer, quarter(0), bytes, type, win, &requests[0]);
    MPI_Rget(results_[1].data(), bytes, type, peer, quarter(1), bytes, type, win, &requests[1]);
    MPI_Raccumulate(sources_[2].data(), bytes, type, peer, quarter(2), bytes, type, MPI_SUM, win,
                    &requests[2]);
    MPI_Rget_accumulate(sources_[3].data(), bytes, type, results_[3].data(), bytes, type, peer,
                        quarter(3), bytes, type, MPI_SUM, win, &requests[3]);
  }

  void completed(int index) {
    if (index % 2 == 1) {
      EXPECT_TRUE(same_bytes(results_[index], Bytes(bytes_, kOld))) << "request " << index;
    }
    std::memset(sources_[index].data(), 0, bytes_);
  }

  static Bytes final(int bytes) {
    Bytes contents(4 * bytes, kOld + kNew);
    std::memset(contents.data(), kNew, bytes);
    std::memset(&contents[bytes], kOld, bytes);
    return contents;
  }

 private:
  static constexpr unsigned char kOld = 3;
  static constexpr unsigned char kNew = 40;
  int bytes_;
  std::vector<Bytes> sources_;
  std::vector<Bytes> results_;
};

void complete_mixed_requests(const Job& job, const Completer& completer, int bytes) {
  SCOPED_TRACE(testing::Message() << completer.name << " of " << bytes << " bytes");
  const Window window(job, FourRequests::initial(bytes));
  {
    const LockAll epoch(window);
    // A receive, a null request, plumb's four and a send.
    Requests requests{};
    int message = -1;
    MPI_Irecv(&message, 1, MPI_INT, job.next(), 0, job.comm, &requests.front());
    requests[1] = MPI_REQUEST_NULL;
    FourRequests four(window, job.next(), bytes, &requests[2]);
    MPI_Isend(&job.rank, 1, MPI_INT, job.next(), 0, job.comm, &requests.back());

    Slots reported;
    for (; !active_slots(requests).empty(); sched_yield()) {
      for (const int slot : completer.complete(requests)) {
        reported.push_back(slot);
        if (slot >= 2 && slot < 6) four.completed(slot - 2);
      }
    }
    std::sort(reported.begin(), reported.end());
    EXPECT_TRUE(same_bytes(ints(reported), ints({0, 2, 3, 4, 5, 6})));
    EXPECT_EQ(message, job.next());
  }
  EXPECT_TRUE(window.holds(FourRequests::final(bytes)));
}

WINDOW_TEST(Request, MixesWithTheHostsInEveryCompletionCall, 2, kAllocated | kShared | kOnMalloc) {
  for (const Completer& completer : kCompleters) {
    for (const int bytes : {8, 200000}) complete_mixed_requests(job, completer, bytes);
  }
}

WINDOW_TEST(Request, OutlivesItsEpochAndItsWindow, 2, kEveryFlavor) {
  constexpr int kBytes = 100000;
  std::array<MPI_Request, 4> requests{};
  {
    const Window window(job, FourRequests::initial(kBytes));
    MPI_Win_lock_all(0, window.handle());
    FourRequests four(window, job.next(), kBytes, requests.data());
    MPI_Win_unlock_all(window.handle());
    for (int index = 0; index < 4; ++index) four.completed(index);
    MPI_Wait(&requests.at(1), MPI_STATUS_IGNORE);
    EXPECT_TRUE(window.holds(FourRequests::final(kBytes)));
  }
  for (MPI_Request& request : requests) wait_politely(request);
}

WINDOW_TEST(Request, ThousandsArePendingAtOnce, 2, kAllocated | kShared | kOnMalloc) {
  constexpr int kCount = 3000;
  std::vector<int> cells(kCount);
  std::iota(cells.begin(), cells.end(), 1);
  const Window window(job, ints(cells), int_cells());
  const LockAll epoch(window);
  std::vector<int> received(kCount);
  std::vector<MPI_Request> requests(kCount);
  std::vector<MPI_Status> statuses(kCount);
  for (int cell = 0; cell < kCount; ++cell) {
    MPI_Rget(&received[cell], 1, MPI_INT, job.next(), window.at(job.next(), cell), 1, MPI_INT,
             window.handle(), &requests[cell]);
  }
  MPI_Waitall(kCount, requests.data(), statuses.data());
  EXPECT_TRUE(same_bytes(ints(received), ints(cells)));
}

bool every_thread_is_stopped(pid_t process) {
  const std::filesystem::directory_iterator threads("/proc/" + std::to_string(process) + "/task");
  return std::all_of(begin(threads), end(threads), [](const std::filesystem::path& thread) {
    std::string status;
    std::getline(std::ifstream(thread / "stat"), status);
    return status.find(") T ") != std::string::npos;
  });
}

// The peer, a rank of this job, is stopped. So a call that awaited its transfer would never return,
// and neither a read nor a write of more than the sockets hold can be complete. A long operation on
// a dynamic window first asks the target for its regions, so there the operations are short.
WINDOW_TEST(AloneTcp, RequestsReturnBeforeTheirTransferEnds, 2, kAllocated | kOnMalloc) {
  const int bytes = job.is(kDynamic) ? 64 : 16 << 20;
  const Window window(job, FourRequests::initial(job.rank == 1 ? bytes : 1));
  const auto peer = static_cast<pid_t>(job.gather(getpid())[1]);
  if (job.rank == 0) {
    const LockAll epoch(window);
    window.fetch(1);  // Connects, and takes the lock.
    ASSERT_EQ(kill(peer, SIGSTOP), 0);
    while (!every_thread_is_stopped(peer)) sched_yield();

    std::array<MPI_Request, 4> requests{};
    FourRequests four(window, 1, bytes, requests.data());
    for (int index = 0; index < 4; ++index) {
      int done = 0;
      MPI_Test(&requests.at(index), &done, MPI_STATUS_IGNORE);
      const bool short_write = job.is(kDynamic) && index % 2 == 0;
      EXPECT_TRUE(done == 0 || short_write) << "request " << index;
    }
    ASSERT_EQ(kill(peer, SIGCONT), 0);
    for (int index = 0; index < 4; ++index) {
      MPI_Wait(&requests.at(index), MPI_STATUS_IGNORE);
      four.completed(index);
    }
  }
  EXPECT_TRUE(window.holds(job.rank == 1 ? FourRequests::final(bytes) : FourRequests::initial(1)));
}

}  // namespace
}  // namespace mpitest
