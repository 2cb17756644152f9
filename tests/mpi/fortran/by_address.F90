! MPI_Win_allocate with its base as an integer, a form that mpi_f08 lacks. It has a file to itself
! because a compiler rejects two forms of one call that has no interface.
subroutine allocate_by_address(bytes, base, window)
  use, intrinsic :: iso_c_binding
#include "binding.inc"
  integer(MPI_ADDRESS_KIND), intent(in) :: bytes
  type(c_ptr), intent(out) :: base
  HANDLE(MPI_Win), intent(out) :: window
  integer :: error
#if defined(BINDING_mpi_f08)
  call MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, window, error)
#else
  integer(MPI_ADDRESS_KIND) :: address
  call MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, address, window, error)
  base = transfer(address, base)
#endif
end subroutine
