// The end of MPI, in the world model and in the sessions model.

#include "mpi/adapter.hpp"
#include "mpi/entry.hpp"

namespace plumb::mpi {
namespace {

// Darshan writes its log in MPI_Finalize, and then calls the host's by dlsym. Such a tool runs
// below the adapter. If it comes back here after all, the host is next.
int finalize_below() {
  static constinit std::atomic<bool> tool_called{};
  void* tool = tool_called.exchange(true) ? nullptr : finalize_of_bypassing_tool();
  return tool != nullptr ? std::bit_cast<int (*)()>(tool)() : PLUMB_HOST(Finalize)();
}

}  // namespace

PLUMB_ENTRY(Finalize) { return adapter.finalize_world(finalize_below); }

PLUMB_ENTRY(Session_init, MPI_Info info, MPI_Errhandler handler, MPI_Session* session) {
  const int code = PLUMB_HOST(Session_init)(info, handler, session);
  if (code == MPI_SUCCESS) adapter.session_opened();
  return code;
}

PLUMB_ENTRY(Session_finalize, MPI_Session* session) {
  return adapter.finalize_session([session] { return PLUMB_HOST(Session_finalize)(session); });
}

}  // namespace plumb::mpi
