! Two ranks put to one cell with nothing to order them. See mpi_cases.c.
program wrong
  use mpi_f08
  implicit none
  integer, asynchronous :: cells(4), value
  integer :: rank, twin
  integer(MPI_ADDRESS_KIND) :: cell
  type(MPI_Win) :: win

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (rank == 0) print '(a)', 'case fortran remote-race'
  cells = 0
  value = rank
  do twin = 1, 0, -1
    call MPI_Win_create(cells, 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
    if (twin == 0) call MPI_Win_set_name(win, 'fortran')
    cell = 0
    call MPI_Win_lock_all(0, win)
    if (twin == 1 .and. rank == 1) call MPI_Barrier(MPI_COMM_WORLD)
    call MPI_Put(value, 1, MPI_INTEGER, 0, cell, 1, MPI_INTEGER, win)  !
    call MPI_Win_unlock_all(win)
    if (twin == 1 .and. rank == 0) call MPI_Barrier(MPI_COMM_WORLD)
    call MPI_Win_free(win)
  end do
  call MPI_Finalize()
end program
