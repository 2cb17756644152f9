! One put through each of MPI's Fortran bindings.

subroutine by_header(win)
  include 'mpif.h'
  integer :: win, error, one = 1
  call MPI_Win_fence(0, win, error)
  call MPI_Put(one, 1, MPI_INTEGER, 0, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, win, error)  ! @header
  call MPI_Win_fence(0, win, error)
end subroutine

subroutine by_module(win)
  use mpi
  integer :: win, error, one = 1
  call MPI_Put(one, 1, MPI_INTEGER, 0, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, win, error)  ! @module
  call MPI_Win_fence(0, win, error)
end subroutine

program binding
  use mpi_f08
  use iso_c_binding
  type(MPI_Win) :: win
  type(c_ptr) :: base
  integer :: one = 1
  call MPI_Init()
  call MPI_Win_allocate(4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win)
  call MPI_Win_set_name(win, "from Fortran")
  call by_header(win%MPI_VAL)
  call by_module(win%MPI_VAL)
  call MPI_Put(one, 1, MPI_INTEGER, 0, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, win)  ! @f08
  call MPI_Win_fence(0, win)
  call MPI_Win_free(win)
  call MPI_Finalize()
end program
