#pragma once

#include "harness/bytes.hpp"
#include "harness/handles.hpp"
#include "harness/job.hpp"

namespace mpitest {

struct WindowOptions {
  int unit = 1;
  std::size_t shift = 0;  // A created or dynamic window starts this far into its allocation.
  Hints hints{};
};

// A window of the job's flavour. Making and destroying it are collective. One of the shared
// flavour is noncontiguous unless the hints say otherwise.
class Window {
 public:
  // Leaves the memory untouched. A created window of no bytes exposes NULL.
  Window(const Job& job, std::size_t size, const WindowOptions& options = {});
  Window(const Job& job, const Bytes& contents, const WindowOptions& options = {});
  Window(const Window&) = delete;
  Window& operator=(const Window&) = delete;
  ~Window();

  MPI_Win handle() const { return window_; }
  unsigned char* base() const { return base_; }
  MPI_Aint address(int rank) const { return addresses_[rank]; }
  // The displacement of a rank's cell number `index`, whatever the flavour.
  MPI_Aint at(int rank, MPI_Aint index = 0) const {
    return job_.is(kDynamic) ? address(rank) + index * unit_ : index;
  }

  // This rank's memory once every rank has come here. Collective, outside any epoch.
  Bytes settled() const;
  testing::AssertionResult holds(const Bytes& expected) const {
    return same_bytes(settled(), expected);
  }

  // Shorthands for one int.
  void put(const int& value, int rank, MPI_Aint index = 0) const;
  void get(int& value, int rank, MPI_Aint index = 0) const;
  void add(const int& value, int rank, MPI_Aint index = 0) const;
  // Atomic, and complete on return.
  int fetch(int rank, MPI_Aint index = 0) const;

 private:
  Job job_;
  std::size_t size_;
  int unit_;
  void* allocation_ = nullptr;
  unsigned char* base_ = nullptr;
  MPI_Win window_ = MPI_WIN_NULL;
  std::vector<std::int64_t> addresses_;
};

inline WindowOptions int_cells() { return {.unit = sizeof(int)}; }

// A lock_all epoch.
class LockAll {
 public:
  explicit LockAll(const Window& window) : window_(window.handle()) {
    MPI_Win_lock_all(0, window_);
  }
  LockAll(const LockAll&) = delete;
  LockAll& operator=(const LockAll&) = delete;
  ~LockAll() { MPI_Win_unlock_all(window_); }

 private:
  MPI_Win window_;
};

// A lock epoch.
class Lock {
 public:
  Lock(const Window& window, int kind, int rank) : window_(window.handle()), rank_(rank) {
    MPI_Win_lock(kind, rank_, 0, window_);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { MPI_Win_unlock(rank_, window_); }

 private:
  MPI_Win window_;
  int rank_;
};

// What MPI_Win_shared_query says.
struct Segment {
  unsigned char* base = nullptr;
  MPI_Aint size = -1;
  int unit = -1;
};
Segment shared_segment(const Window& window, int rank);

}  // namespace mpitest
