! S28 and its neighbours: windows from Fortran, on two ranks, in the binding that BINDING_ names.
program windows
  use, intrinsic :: iso_c_binding
#include "binding.inc"

  interface
    integer(c_int) function same_window_in_c(window, base, peer, cell) bind(c)
      import
      integer(c_int), value :: window, peer
      type(c_ptr), value :: base
      integer(c_int), intent(out) :: cell
    end function
  end interface

  integer, parameter :: cells = 100
  integer(MPI_ADDRESS_KIND), parameter :: bytes = 4 * cells, first = 0, second = 1
  HANDLE(MPI_Win) :: window
  type(c_ptr) :: base
#if defined(BINDING_mpi_f08)
  procedure(MPI_Win_delete_attr_function) :: note_deletion
#else
  external :: note_deletion
#endif
  integer(MPI_ADDRESS_KIND) :: deleted
  common /deletions/ deleted
  integer :: rank, peer, error, i

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  peer = 1 - rank

  call allocate_by_address(bytes, base, window)
  call exercise(MPI_WIN_FLAVOR_ALLOCATE)
  call MPI_Win_allocate(bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, window, error)
  call exercise(MPI_WIN_FLAVOR_ALLOCATE)
  call exercise_created()
  call MPI_Finalize(error)

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print '(a, i0, 2a)', 'rank ', rank, ' has the wrong ', what
    call MPI_Abort(MPI_COMM_WORLD, 1, error)
  end subroutine

  subroutine exercise_created()
    integer, pointer :: mine(:)
    call MPI_Alloc_mem(bytes, MPI_INFO_NULL, base, error)
    call c_f_pointer(base, mine, [cells])
    call MPI_Win_create(mine, bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, window, error)
    call exercise(MPI_WIN_FLAVOR_CREATE)
    call MPI_Free_mem(mine, error)
  end subroutine

  ! Frees the window.
  subroutine exercise(flavor)
    integer, intent(in) :: flavor
    integer, pointer, volatile :: mine(:)
    call c_f_pointer(base, mine, [cells])
    mine = [(1000 * rank + i, i = 1, cells)]
    call check(mod(transfer(base, first), 128_MPI_ADDRESS_KIND) == 0, 'alignment')
    call check_properties(flavor)

    call MPI_Barrier(MPI_COMM_WORLD, error)
    call MPI_Win_lock_all(0, window, error)
    call read_by_request()
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call update_atomically()
    call MPI_Win_unlock_all(window, error)
    call MPI_Barrier(MPI_COMM_WORLD, error)
    call check(all(mine(1:3) == [1000 * rank + 8, -5, 1000 * rank + 3]), 'cells after atomics')

    call put_to_every_second_cell()
    call check(all(mine(2:6) == [-1, 1000 * rank + 3, -2, 1000 * rank + 5, -3]), 'cells after put')
    call check_refusal()
    deleted = 0
    call MPI_Win_free(window, error)
    call check(deleted == bytes + 8, 'arguments in the delete callback')
    call check(window == MPI_WIN_NULL, 'handle after MPI_Win_free')
  end subroutine

  integer(MPI_ADDRESS_KIND) function attribute(key) result(value)
    integer, intent(in) :: key
    logical :: found
    call MPI_Win_get_attr(window, key, value, found, error)
    call check(found, 'set of attributes')
  end function

  subroutine check_properties(flavor)
    integer, intent(in) :: flavor
    integer :: key
    call check(attribute(MPI_WIN_BASE) == transfer(base, first), 'MPI_WIN_BASE')
    call check(attribute(MPI_WIN_SIZE) == bytes, 'MPI_WIN_SIZE')
    call check(attribute(MPI_WIN_DISP_UNIT) == 4, 'MPI_WIN_DISP_UNIT')
    call check(attribute(MPI_WIN_CREATE_FLAVOR) == flavor, 'MPI_WIN_CREATE_FLAVOR')
    call check(attribute(MPI_WIN_MODEL) == MPI_WIN_UNIFIED, 'MPI_WIN_MODEL')

    call MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, note_deletion, key, second, error)
    call MPI_Win_set_attr(window, key, bytes + 7, error)
    call check(attribute(key) == bytes + 7, 'value of its own attribute')
    call MPI_Win_free_keyval(key, error)

    call MPI_Win_set_name(window, 'the grid', error)
  end subroutine

  subroutine read_by_request()
    integer, volatile :: received(cells)
    integer :: last
    HANDLE(MPI_Request) :: request
    received = 0
    call MPI_Rget(received, cells, MPI_INTEGER, peer, first, cells, MPI_INTEGER, window, &
                  request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    call check(all(received == [(1000 * peer + i, i = 1, cells)]), 'data from MPI_Rget')
    call check(request == MPI_REQUEST_NULL, 'request after MPI_Wait')

    call check(same_window_in_c(AS_INTEGER(window), base, peer, last) == 1, 'window in C')
    call check(last == 1000 * peer + cells, 'data in C')
  end subroutine

  subroutine update_atomically()
    integer, volatile :: three, four, minus_five, old(2), expected
    three = 3
    four = 4
    minus_five = -5
    expected = 1000 * peer + 2
    call MPI_Accumulate(three, 1, MPI_INTEGER, peer, first, 1, MPI_INTEGER, MPI_SUM, window, error)
    call MPI_Fetch_and_op(four, old(1), MPI_INTEGER, peer, first, MPI_SUM, window, error)
    call MPI_Compare_and_swap(minus_five, expected, old(2), MPI_INTEGER, peer, second, window, &
                              error)
    call MPI_Win_flush(peer, window, error)
    call check(all(old == 1000 * peer + [4, 2]), 'fetched values')
  end subroutine

  subroutine put_to_every_second_cell()
    integer, volatile :: sent(3)
    HANDLE(MPI_Datatype) :: alternate
    sent = [-1, -2, -3]
    call MPI_Type_vector(3, 1, 2, MPI_INTEGER, alternate, error)
    call MPI_Type_commit(alternate, error)
    call MPI_Win_fence(0, window, error)
    call MPI_Put(sent, 3, MPI_INTEGER, peer, second, 1, alternate, window, error)
    call MPI_Win_fence(0, window, error)
    call MPI_Type_free(alternate, error)
  end subroutine

  subroutine check_refusal()
    integer :: code, error_class
    call MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN, error)
    call MPI_Win_unlock(peer, window, code)
    call MPI_Error_class(code, error_class, error)
    call check(error_class == MPI_ERR_RMA_SYNC, 'error class')
  end subroutine

end program

! Open MPI 4.1 passes a wrong window here, with or without plumb.
subroutine note_deletion(window, key, value, extra, error)
#include "binding.inc"
  HANDLE(MPI_Win) :: window
  integer :: key, error
  integer(MPI_ADDRESS_KIND) :: value, extra, deleted
  common /deletions/ deleted
  deleted = deleted + value + extra
  error = MPI_SUCCESS
end subroutine
