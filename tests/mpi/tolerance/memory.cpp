// Odd arguments where windows are made and memory is attached, queried or freed.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <limits>

#include "trial.hpp"

namespace tolerance {
namespace {

constexpr MPI_Aint kInt = sizeof(int);
constexpr MPI_Aint kAllMemory = std::numeric_limits<MPI_Aint>::max();

// Puts 7 at a displacement of the peer, and frees the window. Does nothing if none was made.
void put_and_free(MPI_Win window, MPI_Aint displacement) {
  if (refused_anywhere()) return;
  watch(window);
  MPI_Win_fence(0, window);
  MPI_Put(kValues.data(), 1, MPI_INT, peer(), displacement, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

void just_free(MPI_Win window) {
  if (!refused_anywhere()) MPI_Win_free(&window);
}

MPI_Aint address_at_peer(const void* own) {
  MPI_Aint address = 0;
  MPI_Get_address(own, &address);
  MPI_Sendrecv_replace(&address, 1, MPI_AINT, peer(), 0, peer(), 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  return address;
}

class Info {
 public:
  Info(const char* key, const char* value) {
    MPI_Info_create(&handle_);
    MPI_Info_set(handle_, key, value);
  }
  Info(const Info&) = delete;
  Info& operator=(const Info&) = delete;
  ~Info() { MPI_Info_free(&handle_); }

  operator MPI_Info() const { return handle_; }

 private:
  MPI_Info handle_ = MPI_INFO_NULL;
};

void attach(const Window& window, int first, int cells) {
  MPI_Win_attach(window, window.cells() + first, cells * kInt);
}

void detach(const Window& window, int first) { MPI_Win_detach(window, window.cells() + first); }

// Reads cells of the peer's dynamic window in one call.
void expect_attached(const Window& window, int first, int cells) {
  if (refused_anywhere()) return;
  std::array<int, Window::kCells> values{};
  {
    const Epoch epoch(window);
    MPI_Get(values.data(), cells, MPI_INT, peer(), window.peer_address(first), cells, MPI_INT,
            window);
  }
  for (int i = 0; i < cells; ++i) expect(values[i] == initial(peer(), first + i));
  barrier();
}

}  // namespace

CASE(window_over_all_memory) {
  int cell = 0;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(MPI_BOTTOM, kAllMemory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  put_and_free(window, address_at_peer(&cell));
  expect(cell == 7);
}

CASE(window_of_a_size_at_null) {
  int cell = 0;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(self() == 0 ? &cell : nullptr, kInt, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  if (refused_anywhere()) return;
  watch(window);
  MPI_Win_fence(0, window);
  if (self() == 1) MPI_Put(kValues.data(), 1, MPI_INT, 0, 0, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  expect(self() == 1 || cell == 7);
}

CASE(window_past_its_memory) {
  int cell = 0;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(&cell, kAllMemory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  put_and_free(window, 0);
  expect(cell == 7);
}

CASE(window_past_its_allocation) {
  int* cell = nullptr;
  MPI_Alloc_mem(kInt, MPI_INFO_NULL, &cell);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(cell, MPI_Aint{1} << 30, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  put_and_free(window, 0);
  expect(*cell == 7);
  MPI_Free_mem(cell);
}

CASE(window_with_a_hole) {
  const long page = sysconf(_SC_PAGESIZE);
  const long cells_per_page = page / kInt;
  auto* const cells = static_cast<int*>(
      mmap(nullptr, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(cells + cells_per_page, page, PROT_NONE);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(cells, 3 * page, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  put_and_free(window, 2 * page);
  expect(cells[2 * cells_per_page] == 7);
  munmap(cells, 3 * page);
}

CASE(unit_of_zero) {
  int cell = 0;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(&cell, kInt, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  put_and_free(window, 0);
  expect(cell == 7);
}

CASE(unit_of_zero_allocated) {
  int* cell = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(kInt, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  put_and_free(window, 0);
}

CASE(unit_of_zero_shared) {
  int* cell = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate_shared(kInt, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  put_and_free(window, 0);
}

CASE(negative_unit_shared) {
  int* cell = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate_shared(kInt, -1, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  put_and_free(window, 0);
}

CASE(negative_unit) {
  int cell = 0;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(&cell, kInt, -1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  put_and_free(window, 0);
}

CASE(negative_size) {
  int cell = 0;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(&cell, -1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  just_free(window);
}

CASE(no_place_for_an_empty_base) {
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, nullptr, &window);
  just_free(window);
}

CASE(no_place_for_an_empty_shared_base) {
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate_shared(0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, nullptr, &window);
  just_free(window);
}

CASE(flavors_that_differ) {
  const Window window(self() == 0 ? Flavor::allocated : Flavor::created);
  if (refused_anywhere()) return;
  {
    const Epoch epoch(window);
    window.put(kValues[0], 0);
  }
  window.expect_cells({7});
}

CASE(window_on_an_intercommunicator) {
  MPI_Comm between = MPI_COMM_NULL;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, peer(), 0, &between);
  int cell = 0;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(&cell, kInt, 1, MPI_INFO_NULL, between, &window);
  if (!refused_anywhere()) {
    watch(window);
    MPI_Win_fence(0, window);
    MPI_Put(&kValues.at(self()), 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
  }
  expect(cell == kValues.at(peer()));
  MPI_Comm_free(&between);
}

CASE(hint_with_a_bad_value) { const Window window(usual_flavor(), Info("no_locks", "perhaps")); }

CASE(alignment_of_48) {
  const Window window(Flavor::allocated, Info("mpi_minimum_memory_alignment", "48"));
}

CASE(free_mem_of_malloc) { MPI_Free_mem(std::malloc(100)); }

CASE(alloc_mem_of_negative_size) {
  void* memory = nullptr;
  MPI_Alloc_mem(-1, MPI_INFO_NULL, &memory);
}

CASE(attach_twice) {
  const Window window(Flavor::dynamic);
  attach(window, 0, 4);
  attach(window, 0, 4);
  expect_attached(window, 0, 4);
  detach(window, 0);
  expect_attached(window, 0, 4);
  detach(window, 0);
}

CASE(attach_longer) {
  const Window window(Flavor::dynamic);
  attach(window, 0, 4);
  attach(window, 0, 8);
  expect_attached(window, 0, 8);
  detach(window, 0);
  expect_attached(window, 0, 4);
  detach(window, 0);
}

CASE(attach_overlapping) {
  const Window window(Flavor::dynamic);
  attach(window, 0, 8);
  attach(window, 4, 8);
  expect_attached(window, 0, 8);
  detach(window, 0);
  expect_attached(window, 4, 8);
  detach(window, 4);
}

CASE(attach_inside) {
  const Window window(Flavor::dynamic);
  attach(window, 0, 16);
  attach(window, 4, 4);
  detach(window, 4);
  expect_attached(window, 0, 16);
  detach(window, 0);
}

CASE(attach_all_memory) {
  const Window window(Flavor::dynamic);
  MPI_Win_attach(window, MPI_BOTTOM, kAllMemory);
  expect_attached(window, 0, 4);
  MPI_Win_detach(window, MPI_BOTTOM);
}

CASE(attach_a_size_at_null) {
  const Window window(Flavor::dynamic);
  MPI_Win_attach(window, nullptr, kInt);
  MPI_Win_detach(window, nullptr);
}

CASE(attach_negative_size) {
  const Window window(Flavor::dynamic);
  attach(window, 0, -1);
}

CASE(attach_to_a_fixed_window) {
  const Window window;
  attach(window, 0, 4);
  detach(window, 0);
  window.expect_cells({});
}

CASE(detach_of_nothing) {
  const Window window(Flavor::dynamic);
  attach(window, 0, 4);
  detach(window, 8);
  detach(window, 0);
  detach(window, 0);
}

CASE(detach_of_null) {
  const Window window(Flavor::dynamic);
  MPI_Win_detach(window, nullptr);
}

CASE(unattached_memory) {
  const Window window(Flavor::dynamic);
  expect_attached(window, 0, 4);
}

CASE(query_of_a_dynamic_window) {
  const Window window(Flavor::dynamic);
  MPI_Aint bytes = 1;
  int unit = 0;
  int* base = nullptr;
  MPI_Win_shared_query(window, peer(), &bytes, &unit, &base);
  expect(bytes == 0);
}

// Rank 0's segment is the first that is not empty, whether or not the caller can address it.
CASE(query_of_the_first_segment) {
  const Window window;
  MPI_Aint bytes = 1;
  int unit = 0;
  int* base = nullptr;
  MPI_Win_shared_query(window, MPI_PROC_NULL, &bytes, &unit, &base);
  if (!refused_anywhere())
    expect(bytes == 0 ? usual_flavor() != Flavor::shared : *base == initial(0, 0));
}

CASE(query_of_no_such_rank) {
  const Window window;
  MPI_Aint bytes = 1;
  int unit = 0;
  int* base = nullptr;
  MPI_Win_shared_query(window, 2, &bytes, &unit, &base);
}

CASE(query_without_a_unit) {
  const Window window(Flavor::shared);
  MPI_Aint bytes = 1;
  int* base = nullptr;
  MPI_Win_shared_query(window, peer(), &bytes, nullptr, &base);
}

}  // namespace tolerance
