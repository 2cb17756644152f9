#include <algorithm>

#include "trial.hpp"

namespace tolerance {

Window::Window(Flavor flavor, MPI_Info info) {
  constexpr MPI_Aint kBytes = sizeof own_;
  switch (flavor) {
    case Flavor::shared:
      MPI_Win_allocate_shared(kBytes, sizeof(int), info, MPI_COMM_WORLD, &cells_, &handle_);
      break;
    case Flavor::allocated:
      MPI_Win_allocate(kBytes, sizeof(int), info, MPI_COMM_WORLD, &cells_, &handle_);
      break;
    case Flavor::created:
      MPI_Win_create(cells_, kBytes, sizeof(int), info, MPI_COMM_WORLD, &handle_);
      break;
    case Flavor::dynamic:
      MPI_Win_create_dynamic(info, MPI_COMM_WORLD, &handle_);
      break;
  }
  if (handle_ != MPI_WIN_NULL) watch(handle_);
  for (int cell = 0; cell < kCells; ++cell) cells_[cell] = initial(self(), cell);
  MPI_Get_address(cells_, &peer_base_);
  MPI_Sendrecv_replace(&peer_base_, 1, MPI_AINT, peer(), 0, peer(), 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
}

Window::~Window() {
  if (handle_ != MPI_WIN_NULL) free();
}

MPI_Aint Window::peer_address(int cell) const {
  return peer_base_ + cell * static_cast<MPI_Aint>(sizeof(int));
}

bool Window::free() {
  barrier();
  return MPI_Win_free(&handle_) == MPI_SUCCESS;
}

void Window::put(const int& value, MPI_Aint cell) const {
  MPI_Put(&value, 1, MPI_INT, peer(), cell, 1, MPI_INT, handle_);
}

void Window::get(int& value, MPI_Aint cell) const {
  MPI_Get(&value, 1, MPI_INT, peer(), cell, 1, MPI_INT, handle_);
}

void Window::expect_cells(std::initializer_list<int> first) const {
  barrier();
  expect(std::equal(first.begin(), first.end(), cells_));
  for (auto cell = static_cast<int>(first.size()); cell < kCells; ++cell) {
    expect(cells_[cell] == initial(self(), cell));
  }
  barrier();
}

}  // namespace tolerance
