"""Two ranks put to one cell with nothing to order them. See mpi_cases.c."""

import array

from mpi4py import MPI

world = MPI.COMM_WORLD
value = array.array("i", [world.rank])
if world.rank == 0:
    print("case python remote-race", flush=True)
for mended in (True, False):
    win = MPI.Win.Allocate(16, 4, comm=world)
    win.Set_name("python-mended" if mended else "python")
    if mended and world.rank == 1:
        world.recv(source=0)
    win.Lock(0, MPI.LOCK_SHARED)
    win.Put(value, 0)  # !
    win.Unlock(0)
    if mended and world.rank == 0:
        world.send("done", dest=1)
    win.Free()
