// The end of MPI, in the world model and in the sessions model.

#include "mpi/adapter.hpp"
#include "mpi/entry.hpp"

namespace plumb::mpi {

PLUMB_ENTRY(Finalize, void) { return adapter.finalize_world(PLUMB_HOST(Finalize)); }

PLUMB_ENTRY(Session_init, MPI_Info info, MPI_Errhandler handler, MPI_Session* session) {
  const int code = PLUMB_HOST(Session_init)(info, handler, session);
  if (code == MPI_SUCCESS) adapter.session_opened();
  return code;
}

PLUMB_ENTRY(Session_finalize, MPI_Session* session) {
  return adapter.finalize_session([session] { return PLUMB_HOST(Session_finalize)(session); });
}

}  // namespace plumb::mpi
