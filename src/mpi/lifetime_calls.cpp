// The start and the end of MPI, in the world model and in the sessions model.

#include "base/program_call.hpp"
#include "mpi/adapter.hpp"
#include "mpi/entry.hpp"

namespace plumb::mpi {
namespace {

// Darshan starts in MPI_Init and writes its log in MPI_Finalize, and calls the host's by dlsym.
// Such a tool runs below the adapter. If it comes back here after all, the host is next.
template <class Host, class... Arguments>
int call_below(Host host, Arguments... arguments) {
  static constinit std::atomic<bool> tool_called{};
  void* tool = tool_called.exchange(true) ? nullptr : bypassing_wrapper(Host::name().data());
  return tool != nullptr ? std::bit_cast<int (*)(Arguments...)>(tool)(arguments...)
                         : host(arguments...);
}

}  // namespace

PLUMB_ENTRY(Init, int* count, char*** words) {
  return adapter.presence.mark_during([=] { return call_below(PLUMB_HOST(Init), count, words); });
}

PLUMB_ENTRY(Init_thread, int* count, char*** words, int required, int* provided) {
  return adapter.presence.mark_during(
      [=] { return call_below(PLUMB_HOST(Init_thread), count, words, required, provided); });
}

PLUMB_ENTRY(Finalize) {
  core::note_call_site();
  return adapter.finalize_world([] { return call_below(PLUMB_HOST(Finalize)); });
}

PLUMB_ENTRY(Session_init, MPI_Info info, MPI_Errhandler handler, MPI_Session* session) {
  const int code = adapter.presence.mark_during(
      [=] { return PLUMB_HOST(Session_init)(info, handler, session); });
  if (code == MPI_SUCCESS) adapter.session_opened();
  return code;
}

PLUMB_ENTRY(Session_finalize, MPI_Session* session) {
  return adapter.finalize_session([session] { return PLUMB_HOST(Session_finalize)(session); });
}

}  // namespace plumb::mpi
