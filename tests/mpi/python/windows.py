"""Windows through mpi4py, which loads its MPI only after the interpreter has started.

Run it as `python3 -m mpi4py windows.py`, so that an exception on one rank ends the job.
"""

import numpy as np
from mpi4py import MPI
from numpy.testing import assert_equal

WORLD = MPI.COMM_WORLD
NEXT = (WORLD.rank + 1) % WORLD.size
PREVIOUS = (WORLD.rank - 1) % WORLD.size


def allocated_window():
    info = MPI.Info.Create()
    info["mpi_minimum_memory_alignment"] = "4096"
    window = MPI.Win.Allocate(8 * 100, 8, info, WORLD)
    info.Free()
    cells = np.frombuffer(window.tomemory(), np.float64)
    assert_equal((cells.size, cells.ctypes.data % 4096), (100, 0))
    assert_equal((window.flavor, window.attrs[1:]), (MPI.WIN_FLAVOR_ALLOCATE, (800, 8)))

    cells[:] = 0
    sent = np.arange(50.0) + WORLD.rank
    alternate = MPI.DOUBLE.Create_vector(50, 1, 2).Commit()
    window.Fence()
    window.Put(sent, NEXT, (1, 1, alternate))
    window.Fence()
    assert_equal(cells[1::2], np.arange(50.0) + PREVIOUS)
    assert_equal(cells[::2], 0)
    alternate.Free()
    window.Free()


def window_over_an_array():
    cells = np.full(1000, 1j * WORLD.rank)
    window = MPI.Win.Create(cells, cells.itemsize, comm=WORLD)
    addends = np.ones_like(cells)
    before = np.empty_like(cells)
    after = np.empty_like(cells)
    window.Lock(NEXT)
    MPI.Request.Waitall([window.Rget_accumulate(addends, before, NEXT),
                         window.Rget_accumulate(addends, after, NEXT, op=MPI.NO_OP)])
    assert_equal(before, 1j * NEXT)
    assert_equal(after, 1 + 1j * NEXT)
    window.Unlock(NEXT)
    window.Free()


def counter_in_a_dynamic_window():
    window = MPI.Win.Create_dynamic(comm=WORLD)
    counter = np.zeros(1, np.int64)
    window.Attach(counter)
    address = WORLD.bcast(MPI.Get_address(counter))
    one = np.ones(1, np.int64)
    tickets = np.empty(100, np.int64)
    window.Lock_all()
    for index in range(tickets.size):
        window.Fetch_and_op(one, tickets[index:index + 1], 0, address)
    window.Unlock_all()
    assert_equal(np.sort(np.concatenate(WORLD.allgather(tickets))), np.arange(100 * WORLD.size))
    window.Detach(counter)
    window.Free()


def refusal_is_an_exception():
    window = MPI.Win.Allocate(64, comm=WORLD)
    window.Lock_all()
    try:
        window.Accumulate(np.ones(1), NEXT, (3, 1, MPI.DOUBLE))
    except MPI.Exception as error:
        assert "displacement 3" in str(error) and "bounce" in str(error), error
    else:
        raise AssertionError("a misaligned accumulate was accepted")
    window.Unlock_all()
    window.Free()


allocated_window()
window_over_an_array()
counter_in_a_dynamic_window()
refusal_is_an_exception()
