! A client of the first module plumb_mpi, with the handles of mpi or of mpi_f08. Add to it, but change
! nothing: a line that stops compiling or working would break someone's program.
program frozen_mpi
  use, intrinsic :: iso_fortran_env, only: int64
#ifdef F08
  use mpi_f08
#else
  use mpi
#endif
  use plumb_mpi
  implicit none
#ifdef F08
  type(MPI_Win) :: win
#else
  integer :: win
#endif
  double precision, volatile :: cells(5)
  double precision :: patch(2, 2), single
  integer :: rank, which, error
  integer(int64) :: count

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  cells = 0
  patch = rank + 1
  single = 7
  call MPI_Win_create(cells, 40_MPI_ADDRESS_KIND, 8, MPI_INFO_NULL, MPI_COMM_WORLD, win, error)
  call MPI_Win_lock_all(0, win, error)
  call plumb_mpi_put_signal(patch, 4, MPI_DOUBLE_PRECISION, 1 - rank, 0_MPI_ADDRESS_KIND, 4, &
                            MPI_DOUBLE_PRECISION, 0, 1_int64, win, error)
  call plumb_mpi_put_signal(single, 1, MPI_DOUBLE_PRECISION, 1 - rank, 4_MPI_ADDRESS_KIND, 1, &
                            MPI_DOUBLE_PRECISION, 0, 1_int64, win)
  call plumb_mpi_signal(1 - rank, 15, 3_int64, win, error)
  call plumb_mpi_signal_wait(0, 2_int64, win, error)
  call plumb_mpi_signal_wait_any(2, [1, 15], [1_int64, 1_int64], which, win, error)
  call plumb_mpi_signal_count(15, count, win, error)
  if (any(cells(1:4) /= 2 - rank) .or. cells(5) /= 7 .or. which /= 2 .or. count /= 3) error stop 1

  call MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN, error)
  call plumb_mpi_signal(1 - rank, 16, 1_int64, win, error)
  if (error == MPI_SUCCESS) error stop 2
  call MPI_Win_unlock_all(win, error)
  call MPI_Win_free(win, error)
  call MPI_Finalize(error)
  print '(a)', 'signalled'
end program
