// Request-based operations outside a passive epoch, and requests that are not waited for.

#include <vector>

#include "memory_use.hpp"
#include "trial.hpp"

namespace tolerance {
namespace {

// Leaves 7 and the sums with 8 and 9 in the peer's first cells.
void use_each_request(const Window& window) {
  std::array<MPI_Request, 4> requests{};
  requests.fill(MPI_REQUEST_NULL);
  int old = 0;
  int value = 0;
  MPI_Rput(&kValues[0], 1, MPI_INT, peer(), 0, 1, MPI_INT, window, &requests[0]);
  MPI_Raccumulate(&kValues[1], 1, MPI_INT, peer(), 1, 1, MPI_INT, MPI_SUM, window, &requests[1]);
  MPI_Rget_accumulate(&kValues[2], 1, MPI_INT, &old, 1, MPI_INT, peer(), 2, 1, MPI_INT, MPI_SUM,
                      window, &requests[2]);
  MPI_Rget(&value, 1, MPI_INT, peer(), 3, 1, MPI_INT, window, &requests[3]);
  for (MPI_Request& request : requests) MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(old == initial(peer(), 2) && value == initial(peer(), 3));
}

void expect_each_request(const Window& window) {
  window.expect_cells({7, initial(self(), 1) + 8, initial(self(), 2) + 9});
}

}  // namespace

CASE(requests_in_fence_epoch) {
  const Window window;
  MPI_Win_fence(0, window);
  use_each_request(window);
  MPI_Win_fence(0, window);
  expect_each_request(window);
}

CASE(requests_in_start_epoch) {
  const Window window;
  MPI_Win_post(peer_group(), 0, window);
  MPI_Win_start(peer_group(), 0, window);
  use_each_request(window);
  MPI_Win_complete(window);
  MPI_Win_wait(window);
  expect_each_request(window);
}

CASE(requests_without_epoch) {
  const Window window;
  use_each_request(window);
  expect_each_request(window);
}

CASE(request_freed) {
  constexpr int kRounds = 100;
  const Window window;
  const Epoch epoch(window);
  const auto get_and_free = [&](int rounds) {
    for (int round = 0; round < rounds; ++round) {
      std::array<int, 100> values{};
      for (int& value : values) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (MPI_Rget(&value, 1, MPI_INT, peer(), 3, 1, MPI_INT, window, &request) != MPI_SUCCESS ||
            MPI_Request_free(&request) != MPI_SUCCESS) {
          MPI_Wait(&request, MPI_STATUS_IGNORE);
          return;
        }
      }
      MPI_Win_flush(peer(), window);
      for (const int value : values) expect(value == initial(peer(), 3));
    }
  };
  // A host may grow a pool at any moment, but a leak shows in every spell.
  bool was_steady = false;
  for (int spell = 0; spell < 4; ++spell) {
    const MemoryUse memory;
    get_and_free(kRounds);
    was_steady = was_steady || memory.grew_less_than(1 << 17);
  }
  expect(was_steady);
}

CASE(request_cancelled) {
  const Window window;
  const Epoch epoch(window);
  int value = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Rget(&value, 1, MPI_INT, peer(), 3, 1, MPI_INT, window, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(value == initial(peer(), 3));
}

}  // namespace tolerance
