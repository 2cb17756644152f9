// The MPI calls that ask for or change a window's group, info, name and memory.

#include <cstring>
#include <utility>

#include "mpi/info.hpp"
#include "mpi/serve.hpp"
#include "mpi/window_names.hpp"

namespace plumb::mpi {
namespace {

template <class Host, class Unit>
int query_shared(Host host, MPI_Win win, int rank, MPI_Aint* size, Unit* unit, void* base) {
  const auto body = [&](core::Window& window) -> Status {
    PLUMB_TRY(require_output(size, "size"));
    PLUMB_TRY(require_output(unit, "disp_unit"));
    PLUMB_TRY(require_output(base, "baseptr"));
    // MPI_PROC_NULL asks for the first segment that is not empty, even if it cannot be mapped.
    const int owner = rank != MPI_PROC_NULL ? rank : window.first_rank_with_memory();
    PLUMB_LET(segment, window.shared_segment(owner));
    // An empty segment has a place only among contiguous ones. MPICH's programs test for NULL.
    if (rank != MPI_PROC_NULL && segment.bytes == 0 && window.hints().alloc_shared_noncontig) {
      segment.base = nullptr;
    }
    PLUMB_LET(owners_unit, window.displacement_unit(owner));
    if (!std::in_range<Unit>(owners_unit)) {
      return fail(Code::displacement,
                  "the displacement unit {} does not fit an int; use MPI_Win_shared_query_c",
                  owners_unit);
    }
    *size = static_cast<MPI_Aint>(segment.bytes);
    *unit = static_cast<Unit>(owners_unit);
    std::memcpy(base, static_cast<const void*>(&segment.base), sizeof segment.base);
    return {};
  };
  return serve(win, body, host, win, rank, size, unit, base);
}

}  // namespace

PLUMB_ENTRY(Win_shared_query, MPI_Win win, int rank, MPI_Aint* size, int* unit, void* base) {
  note_call_site();
  return query_shared(PLUMB_HOST(Win_shared_query), win, rank, size, unit, base);
}

#if MPI_VERSION >= 4
PLUMB_ENTRY(Win_shared_query_c, MPI_Win win, int rank, MPI_Aint* size, MPI_Aint* unit, void* base) {
  note_call_site();
  return query_shared(PLUMB_HOST(Win_shared_query_c), win, rank, size, unit, base);
}
#endif

PLUMB_ENTRY(Win_attach, MPI_Win win, void* base, MPI_Aint size) {
  const auto body = [&](core::Window& window) {
    // Open MPI takes a negative size.
    Status attached = window.attach(base, static_cast<std::uint64_t>(std::max<MPI_Aint>(size, 0)));
    if (attached.ok() && size < 0) window.note(core::Violation::odd_argument);
    return attached;
  };
  note_call_site();
  return serve(win, body, PLUMB_HOST(Win_attach), win, base, size);
}

PLUMB_ENTRY(Win_detach, MPI_Win win, const void* base) {
  const auto body = [base](core::Window& window) {
    Status detached = window.detach(base);
    // MPICH does not look at what is attached.
    if (detached.code() != Code::attach || base == nullptr) return detached;
    window.note(core::Violation::odd_argument);
    return Status();
  };
  note_call_site();
  return serve(win, body, PLUMB_HOST(Win_detach), win, base);
}

PLUMB_ENTRY(Win_get_group, MPI_Win win, MPI_Group* group) {
  const auto body = [&](core::Window& /*window*/) -> Status {
    PLUMB_TRY(require_output(group, "group"));
    // Excluding nobody is MPI's way to copy a group.
    const int nobody = 0;
    return PLUMB_HOST(Group_excl).checked(adapter.windows.record(win)->group, 0, &nobody, group);
  };
  return serve(win, body, PLUMB_HOST(Win_get_group), win, group);
}

PLUMB_ENTRY(Win_get_info, MPI_Win win, MPI_Info* info) {
  const auto body = [info](core::Window& window) -> Status {
    PLUMB_TRY(require_output(info, "info_used"));
    PLUMB_LET(made, make_info(core::describe(window.hints())));
    *info = made;
    return {};
  };
  const int code = serve(win, body, PLUMB_HOST(Win_get_info), win, info);
  // A host may repeat the keys that it was given, and programs go by this one.
  if (code == MPI_SUCCESS && adapter.windows.find(win) == nullptr) drop_key(*info, "plumb_signals");
  return code;
}

PLUMB_ENTRY(Win_set_info, MPI_Win win, MPI_Info info) {
  const auto body = [win, info](core::Window& window) {
    Result<core::InfoEntries> entries = read_info(info);
    if (entries.ok()) drop_bad_alignment(*entries);
    Status outcome =
        window.set_hints(entries.ok() ? *entries : core::InfoEntries(), entries.status());
    if (outcome.ok()) show_name_to_host(win, window);
    return outcome;
  };
  note_call_site();
  return serve(win, body, PLUMB_HOST(Win_set_info), win, info);
}

// The host checks the name and keeps it for MPI_Win_get_name.
PLUMB_ENTRY(Win_set_name, MPI_Win win, const char* name) {
  const int code = PLUMB_HOST(Win_set_name)(win, name);
  if (code != MPI_SUCCESS || adapter.windows.find(win) == nullptr) return code;
  const auto body = [name](core::Window& window) {
    window.rename(std::string(core::trimmed(name)).substr(0, MPI_MAX_OBJECT_NAME - 1));
    return Status();
  };
  return serve(win, body, PLUMB_HOST(Win_set_name), win, name);
}

}  // namespace plumb::mpi
