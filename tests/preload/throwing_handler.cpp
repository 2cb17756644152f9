// The program's exception passes through the adapter's frames, which have another C++ runtime.

#include <mpi.h>

#include <exception>
#include <stdexcept>

namespace {

// NOLINTNEXTLINE(cert-dcl50-cpp, readability-non-const-parameter): MPI sets the signature.
void throw_error(MPI_Win* /*window*/, int* /*code*/, ...) { throw std::out_of_range("refused"); }

bool put_throws(MPI_Aint cell, MPI_Win window) {
  static const int kValue = 1;
  try {
    MPI_Put(&kValue, 1, MPI_INT, 0, cell, 1, MPI_INT, window);
  } catch (const std::out_of_range&) {
    return true;
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int* cell = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
  MPI_Win_create_errhandler(throw_error, &handler);
  MPI_Win_set_errhandler(window, handler);
  MPI_Errhandler_free(&handler);

  MPI_Win_fence(0, window);
  const bool right = put_throws(1, window) && !put_throws(0, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
  MPI_Finalize();
  return right && std::uncaught_exceptions() == 0 ? 0 : 1;
}
