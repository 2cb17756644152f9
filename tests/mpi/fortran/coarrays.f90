! Coarrays, which OpenCoarrays turns into one-sided calls: sections, atomics, locks, events, and
! allocatable components in a dynamic window.
program coarrays
  use, intrinsic :: iso_fortran_env
  implicit none

  type :: bag
    integer, allocatable :: items(:)
  end type

  integer, parameter :: rounds = 50
  real(real64), allocatable :: grid(:, :)[:]
  integer(atomic_int_kind) :: hits[*]
  integer :: total[*]
  type(lock_type) :: guard[*]
  type(event_type) :: finished[*]
  type(bag) :: own[*]
  integer :: me, next, previous, i, seen

  me = this_image()
  next = mod(me, num_images()) + 1
  previous = mod(me + num_images() - 2, num_images()) + 1

  allocate(grid(8, 6)[*])
  grid = me
  ! Not by assignment: gfortran 12 would then ask for memory that OpenCoarrays never attaches.
  allocate(own%items(3 + me))
  own%items(:) = [(100 * me + i, i = 1, 3 + me)]
  total = 0
  call atomic_define(hits, 0)
  sync all

  grid(:, 1)[next] = [(real(10 * me + i, real64), i = 1, 8)]
  grid(3, 2:6:2)[next] = [-1.0_real64, -2.0_real64, -3.0_real64]
  sync all
  if (any(nint(grid(:, 1)) /= [(10 * previous + i, i = 1, 8)])) error stop 'wrong column'
  if (any(nint(grid(3, 2:6)) /= [-1, me, -2, me, -3])) error stop 'wrong strided row'
  if (nint(grid(8, 6)[next]) /= next) error stop 'wrong remote element'
  seen = own[next]%items(3 + next)
  if (seen /= 101 * next + 3) error stop 'wrong remote component'

  do i = 1, rounds
    call atomic_add(hits[1], 1)
    lock(guard[1])
    seen = total[1]
    total[1] = seen + 1
    unlock(guard[1])
  end do
  event post(finished[1])

  if (me == 1) then
    event wait(finished, until_count=num_images())
    call atomic_ref(seen, hits)
    if (seen /= rounds * num_images()) error stop 'an atomic addition was lost'
    if (total /= rounds * num_images()) error stop 'an update under the lock was lost'
  end if
  sync all
  deallocate(grid)
end program
