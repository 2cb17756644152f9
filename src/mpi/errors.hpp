#pragma once

#include <exception>
#include <new>
#include <string_view>
#include <utility>

#include "mpi/host.hpp"

namespace plumb::mpi {

int error_class_of(Code code);

// A status with its MPI error class. MPI has some classes that the core's codes do not tell apart.
struct MpiResult {
  MpiResult() = default;
  MpiResult(Status result)
      : status(std::move(result)),
        error_class(status.ok() ? MPI_SUCCESS : error_class_of(status.code())) {}
  MpiResult(int mpi_class, Status failure) : status(std::move(failure)), error_class(mpi_class) {}

  bool ok() const { return status.ok(); }

  Status status;
  int error_class = MPI_SUCCESS;
};

// Runs `body`. No exception of plumb's may unwind into a C or Fortran program.
template <class Body>
[[gnu::always_inline]] inline auto guarded(Body body) -> decltype(body()) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    return Status(Code::no_memory, "out of memory");
  } catch (const std::exception& exception) {
    return Status(Code::system, exception.what());
  }
}

// These invoke the object's error handler for a failure of the MPI function `call`, and return the
// code for the program. Before a fatal handler the message goes to standard error; otherwise
// MPI_Error_string gives it.
[[gnu::cold]] int raise_on_window(MPI_Win window, std::string_view call, const MpiResult& failure);
[[gnu::cold]] int raise_on_comm(MPI_Comm comm, std::string_view call, const MpiResult& failure);
// For a call that names no valid window or communicator.
[[gnu::cold]] int raise_on_process(std::string_view call, const MpiResult& failure);
[[gnu::cold]] int raise_for_freed_window(std::string_view call);

}  // namespace plumb::mpi
