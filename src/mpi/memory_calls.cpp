// MPI_Alloc_mem and MPI_Free_mem. Neither host can free the other's memory or plumb's.

#include <cstring>
#include <mutex>
#include <unordered_set>

#include "memory/heap.hpp"
#include "mpi/errors.hpp"
#include "mpi/info.hpp"
#include "mpi/teams.hpp"
#include "mpi/windows.hpp"

namespace plumb::mpi {
namespace {

// What the host allocated, because the program said plumb_serve=false.
struct HostAllocations {
  std::mutex mutex;
  std::unordered_set<void*> live;
};

HostAllocations& host_allocations() {
  static auto& allocations = *new HostAllocations;
  return allocations;
}

Result<void*> allocate_from_host(MPI_Aint size, MPI_Info info) {
  void* memory = nullptr;
  PLUMB_TRY(PLUMB_HOST(Alloc_mem).checked(size, info, static_cast<void*>(&memory)));
  HostAllocations& allocations = host_allocations();
  const std::lock_guard lock(allocations.mutex);
  allocations.live.insert(memory);
  return memory;
}

bool forget_host_allocation(void* memory) {
  HostAllocations& allocations = host_allocations();
  const std::lock_guard lock(allocations.mutex);
  return allocations.live.erase(memory) != 0;
}

Status allocate_memory(MPI_Aint size, MPI_Info info, void* base) {
  note_use_of_plumb();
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
  if (forget_host_allocation(base)) return PLUMB_HOST(Free_mem)(base);
  const Status status = guarded([base] { return core::heap_free(base); });
  return status.ok() ? MPI_SUCCESS : raise_on_process("MPI_Free_mem", status);
}

}  // namespace plumb::mpi
