#include "harness/window.hpp"

#include <algorithm>
#include <cstdlib>

namespace mpitest {

Window::Window(const Job& job, std::size_t size, const WindowOptions& options)
    : job_(job), size_(size), unit_(options.unit) {
  Hints hints = options.hints;
  if (job.is(kShared)) hints.emplace("alloc_shared_noncontig", "true");
  const Info info(hints);
  const auto bytes = static_cast<MPI_Aint>(size);

  if (size > 0 && job.is(kOnMalloc)) allocation_ = std::malloc(size + options.shift);
  if (size > 0 && job.is(kOnAllocMem)) {
    MPI_Alloc_mem(static_cast<MPI_Aint>(size + options.shift), info.handle(), &allocation_);
  }
  if (allocation_ != nullptr) base_ = static_cast<unsigned char*>(allocation_) + options.shift;

  if (job.is(kAllocated)) {
    MPI_Win_allocate(bytes, unit_, info.handle(), job.comm, &base_, &window_);
  } else if (job.is(kShared)) {
    MPI_Win_allocate_shared(bytes, unit_, info.handle(), job.comm, &base_, &window_);
  } else if (job.is(kCreated)) {
    MPI_Win_create(base_, bytes, unit_, info.handle(), job.comm, &window_);
  } else {
    MPI_Win_create_dynamic(info.handle(), job.comm, &window_);
    if (size > 0) MPI_Win_attach(window_, base_, bytes);
  }
  addresses_ = job.gather(address_of(base_));
}

Window::Window(const Job& job, const Bytes& contents, const WindowOptions& options)
    : Window(job, contents.size(), options) {
  {
    const Lock lock(*this, MPI_LOCK_EXCLUSIVE, job.rank);
    std::copy(contents.begin(), contents.end(), base_);
  }
  job.barrier();
}

Window::~Window() {
  MPI_Win_free(&window_);
  if (job_.is(kOnMalloc)) {
    std::free(allocation_);
  } else if (allocation_ != nullptr) {
    MPI_Free_mem(allocation_);
  }
}

Bytes Window::settled() const {
  job_.barrier();
  Bytes contents;
  {
    const Lock lock(*this, MPI_LOCK_EXCLUSIVE, job_.rank);
    contents.assign(base_, base_ + size_);
  }
  job_.barrier();
  return contents;
}

void Window::put(const int& value, int rank, MPI_Aint index) const {
  MPI_Put(&value, 1, MPI_INT, rank, at(rank, index), 1, MPI_INT, window_);
}

void Window::get(int& value, int rank, MPI_Aint index) const {
  MPI_Get(&value, 1, MPI_INT, rank, at(rank, index), 1, MPI_INT, window_);
}

void Window::add(const int& value, int rank, MPI_Aint index) const {
  MPI_Accumulate(&value, 1, MPI_INT, rank, at(rank, index), 1, MPI_INT, MPI_SUM, window_);
}

int Window::fetch(int rank, MPI_Aint index) const {
  int value = -1;
  MPI_Fetch_and_op(nullptr, &value, MPI_INT, rank, at(rank, index), MPI_NO_OP, window_);
  MPI_Win_flush_local(rank, window_);
  return value;
}

Segment shared_segment(const Window& window, int rank) {
  Segment segment;
  MPI_Win_shared_query(window.handle(), rank, &segment.size, &segment.unit, &segment.base);
  return segment;
}

}  // namespace mpitest
