// The MPI calls on a window's attributes.

#include <cstring>

#include "mpi/attributes.hpp"
#include "mpi/entry.hpp"

namespace plumb::mpi {

PLUMB_ENTRY(Win_get_attr, MPI_Win win, int keyval, void* value, int* flag) {
  const int code = PLUMB_HOST(Win_get_attr)(win, keyval, value, flag);
  if (code != MPI_SUCCESS) return code;
  if (const auto own = predefined_attribute(win, keyval)) {
    std::memcpy(value, static_cast<const void*>(&own->in_c), sizeof own->in_c);
  }
  return MPI_SUCCESS;
}

PLUMB_ENTRY(Win_set_attr, MPI_Win win, int keyval, void* value) {
  const int code = PLUMB_HOST(Win_set_attr)(win, keyval, value);
  if (code == MPI_SUCCESS) note_keyval(win, keyval, true);
  return code;
}

PLUMB_ENTRY(Win_delete_attr, MPI_Win win, int keyval) { return delete_attribute(win, keyval); }

}  // namespace plumb::mpi
