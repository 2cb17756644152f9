! The calls of <plumb/mpi.h> for Fortran. As in MPI, each is a subroutine whose last argument is the
! error code, and `which` counts from 1. Signals are numbered from 0, as ranks are. The handles may
! be those of mpif.h and mpi, or those of mpi_f08.
!
! The module has only interfaces. For another compiler than plumb was built with, compile this file.
module plumb_mpi
  use, intrinsic :: iso_c_binding, only: c_int, c_int64_t, c_intptr_t
  implicit none
  private
  public :: plumb_mpi_put_signal, plumb_mpi_signal, plumb_mpi_signal_wait
  public :: plumb_mpi_signal_wait_any, plumb_mpi_signal_count

  ! MPI fixes these definitions, and Fortran takes equal bind(C) types for one.
  type, bind(C) :: MPI_Win
    integer(c_int) :: MPI_VAL
  end type
  type, bind(C) :: MPI_Datatype
    integer(c_int) :: MPI_VAL
  end type

  interface plumb_mpi_put_signal
    subroutine plumb_mpi_put_signal_f(origin, count, datatype, rank, displacement, target_count, &
        target_type, signal, amount, win, ierror) bind(C)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin
      type(*), dimension(*) :: origin
      integer(c_int), intent(in) :: count, rank, target_count, signal
      integer(c_int), intent(in) :: datatype, target_type
      integer(c_intptr_t), intent(in) :: displacement
      integer(c_int64_t), intent(in) :: amount
      integer(c_int), intent(in) :: win
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
    subroutine plumb_mpi_put_signal_f08(origin, count, datatype, rank, displacement, target_count, &
        target_type, signal, amount, win, ierror) bind(C)
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: origin
      type(*), dimension(*) :: origin
      integer(c_int), intent(in) :: count, rank, target_count, signal
      type(MPI_Datatype), intent(in) :: datatype, target_type
      integer(c_intptr_t), intent(in) :: displacement
      integer(c_int64_t), intent(in) :: amount
      type(MPI_Win), intent(in) :: win
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
  end interface

  interface plumb_mpi_signal
    subroutine plumb_mpi_signal_f(rank, signal, amount, win, ierror) bind(C)
      import
      integer(c_int), intent(in) :: rank, signal
      integer(c_int64_t), intent(in) :: amount
      integer(c_int), intent(in) :: win
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
    subroutine plumb_mpi_signal_f08(rank, signal, amount, win, ierror) bind(C)
      import
      integer(c_int), intent(in) :: rank, signal
      integer(c_int64_t), intent(in) :: amount
      type(MPI_Win), intent(in) :: win
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
  end interface

  interface plumb_mpi_signal_wait
    subroutine plumb_mpi_signal_wait_f(signal, count, win, ierror) bind(C)
      import
      integer(c_int), intent(in) :: signal
      integer(c_int64_t), intent(in) :: count
      integer(c_int), intent(in) :: win
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
    subroutine plumb_mpi_signal_wait_f08(signal, count, win, ierror) bind(C)
      import
      integer(c_int), intent(in) :: signal
      integer(c_int64_t), intent(in) :: count
      type(MPI_Win), intent(in) :: win
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
  end interface

  interface plumb_mpi_signal_wait_any
    subroutine plumb_mpi_signal_wait_any_f(length, signals, counts, which, win, ierror) bind(C)
      import
      integer(c_int), intent(in) :: length, signals(*)
      integer(c_int64_t), intent(in) :: counts(*)
      integer(c_int), intent(out) :: which
      integer(c_int), intent(in) :: win
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
    subroutine plumb_mpi_signal_wait_any_f08(length, signals, counts, which, win, ierror) bind(C)
      import
      integer(c_int), intent(in) :: length, signals(*)
      integer(c_int64_t), intent(in) :: counts(*)
      integer(c_int), intent(out) :: which
      type(MPI_Win), intent(in) :: win
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
  end interface

  interface plumb_mpi_signal_count
    subroutine plumb_mpi_signal_count_f(signal, count, win, ierror) bind(C)
      import
      integer(c_int), intent(in) :: signal
      integer(c_int64_t), intent(out) :: count
      integer(c_int), intent(in) :: win
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
    subroutine plumb_mpi_signal_count_f08(signal, count, win, ierror) bind(C)
      import
      integer(c_int), intent(in) :: signal
      integer(c_int64_t), intent(out) :: count
      type(MPI_Win), intent(in) :: win
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
  end interface
end module
