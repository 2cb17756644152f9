// MPI_Alloc_mem and MPI_Free_mem. Neither host can free the other's memory or plumb's.

#include <cstring>

#include "memory/heap.hpp"
#include "mpi/info.hpp"
#include "mpi/serve.hpp"

namespace plumb::mpi {
namespace {

Result<void*> allocate_from_host(MPI_Aint size, MPI_Info info) {
  void* memory = nullptr;
  PLUMB_TRY(PLUMB_HOST(Alloc_mem).checked(size, info, static_cast<void*>(&memory)));
  adapter.host_allocations.add(memory);
  return memory;
}

Status allocate_memory(MPI_Aint size, MPI_Info info, void* base) {
  adapter.arrange_exit_report();
  PLUMB_TRY(require_output(base, "baseptr"));
  if (size < 0) return fail(Code::size, "the size {} is negative", size);
  PLUMB_LET(entries, read_info(info));
  PLUMB_LET(hints, core::parse_hints(entries));
  PLUMB_LET(memory, hints.serve ? core::heap_allocate(static_cast<std::uint64_t>(size), hints)
                                : allocate_from_host(size, info));
  std::memcpy(base, static_cast<const void*>(&memory), sizeof memory);
  return {};
}

}  // namespace

PLUMB_ENTRY(Alloc_mem, MPI_Aint size, MPI_Info info, void* base) {
  const Status status = guarded([&] { return allocate_memory(size, info, base); });
  return status.ok() ? MPI_SUCCESS : raise_on_process("MPI_Alloc_mem", status);
}

PLUMB_ENTRY(Free_mem, void* base) {
  if (base == nullptr) return MPI_SUCCESS;  // As in both hosts.
  if (adapter.host_allocations.remove(base)) return PLUMB_HOST(Free_mem)(base);
  const Status status = guarded([base] { return core::heap_free(base); });
  return status.ok() ? MPI_SUCCESS : raise_on_process("MPI_Free_mem", status);
}

}  // namespace plumb::mpi
