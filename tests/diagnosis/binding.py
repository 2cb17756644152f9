"""Two puts through mpi4py, of which the second is misaligned."""

from mpi4py import MPI


def put(window, buffer):
    window.Put([buffer, 1, MPI.DOUBLE], 0)  # @inner


window = MPI.Win.Allocate(16, 8)
data = memoryview(bytearray(16))
window.Fence()
put(window, data)
window.Put([data[1:9], 1, MPI.DOUBLE], 0, (1, 1, MPI.DOUBLE))  # @outer
window.Fence()
