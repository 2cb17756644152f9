// MPI_Alloc_mem and MPI_Free_mem. Neither host can free the other's memory or plumb's.

#include <pthread.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "base/counters.hpp"
#include "memory/heap.hpp"
#include "mpi/info.hpp"
#include "mpi/libraries.hpp"
#include "mpi/serve.hpp"

namespace plumb::mpi {
namespace {

Result<Server> allocate_memory(MPI_Aint size, MPI_Info info, void* base) {
  PLUMB_LET(entries, read_info(info));
  if (core::serve_setting(entries) == core::Serve::never) return Server::host;
  PLUMB_TRY(require_output(base, "baseptr"));
  if (size < 0) return fail(Code::size, "the size {} is negative", size);
  PLUMB_LET(hints, core::parse_hints(entries));
  PLUMB_LET(memory, core::heap_allocate(static_cast<std::uint64_t>(size), hints));
  std::memcpy(base, static_cast<const void*>(&memory), sizeof memory);
  return Server::plumb;
}

Status note_host_memory(const void* base) {
  void* memory = nullptr;
  std::memcpy(static_cast<void*>(&memory), base, sizeof memory);
  adapter.host_allocations.add(memory);
  return {};
}

bool is_on_own_stack(const void* pointer) {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return false;
  void* stack = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &stack, &bytes);
  pthread_attr_destroy(&attributes);
  return core::address_of(pointer) - core::address_of(stack) < bytes;
}

// Rules out what is cheap to rule out: plumb's heap, static data, the stack and unmapped pages.
bool may_be_from_malloc(const void* pointer) {
  const std::uintptr_t address = core::address_of(pointer);
  void* page = core::pointer_to(address - address % core::page_alignment().bytes());
  unsigned char resident = 0;
  return address % alignof(void*) == 0 && !core::heap_contains(pointer) &&
         library_at(pointer) == nullptr && mincore(page, 1, &resident) == 0 &&
         !is_on_own_stack(pointer);
}

// Open MPI's MPI_Free_mem also frees what malloc gave.
Status free_memory(void* base) {
  Status freed = core::heap_free(base);
  if (freed.ok() || !may_be_from_malloc(base)) return freed;
  std::free(base);
  core::Counters::mine().count(core::Event::tolerated);
  return {};
}

}  // namespace

PLUMB_ENTRY(Alloc_mem, MPI_Aint size, MPI_Info info, void* base) {
  adapter.arrange_exit_report();
  if (is_switched_off(info)) return PLUMB_HOST(Alloc_mem)(size, info, base);
  const Result<Server> server = guarded([&] { return allocate_memory(size, info, base); });
  Status status = server.status();
  if (server.ok() && *server == Server::host) {
    if (const int code = PLUMB_HOST(Alloc_mem)(size, info, base); code != MPI_SUCCESS) return code;
    status = guarded([base] { return note_host_memory(base); });
  }
  return status.ok() ? MPI_SUCCESS : raise_on_process("MPI_Alloc_mem", status);
}

PLUMB_ENTRY(Free_mem, void* base) {
  if (base == nullptr) return MPI_SUCCESS;  // As in both hosts.
  const bool of_host = is_switched_off(MPI_INFO_NULL) ? !core::heap_contains(base)
                                                      : adapter.host_allocations.remove(base);
  if (of_host) return PLUMB_HOST(Free_mem)(base);
  const Status status = guarded([base] { return free_memory(base); });
  return status.ok() ? MPI_SUCCESS : raise_on_process("MPI_Free_mem", status);
}

}  // namespace plumb::mpi
