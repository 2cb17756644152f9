#include "mpi/errors.hpp"

#include <unistd.h>

#include <string>

#include "base/report.hpp"
#include "mpi/adapter.hpp"

namespace plumb::mpi {
namespace {

template <class Handle, class GetHandler>
bool has_fatal_handler(Handle object, GetHandler get_handler) {
  MPI_Errhandler handler{};
  if (get_handler(object, &handler) != MPI_SUCCESS) return true;
  const bool fatal = handler == MPI_ERRORS_ARE_FATAL || handler == Abi::aborting_handler();
  PLUMB_HOST(Errhandler_free)(&handler);
  return fatal;
}

template <class Handle, class GetHandler, class CallHandler>
int raise_on(Handle object, GetHandler get_handler, CallHandler call_handler, std::string_view call,
             const MpiResult& failure) {
  const std::string text = fmt::format("{}: {}", call, failure.status.message());
  int code = failure.error_class;
  if (has_fatal_handler(object, get_handler)) {
    core::report_line(fmt::format("plumb: {}", text));
    core::await_reader(STDERR_FILENO);
  } else {
    code = adapter.abi.code_with_text(failure.error_class, text);
  }
  call_handler(object, code);  // Returns success if the handler returns.
  return code;
}

}  // namespace

int error_class_of(Code code) {
  switch (code) {
    case Code::ok:
      return MPI_SUCCESS;
    case Code::argument:
    case Code::handle:
      return MPI_ERR_ARG;
    case Code::buffer:
      return MPI_ERR_BUFFER;
    case Code::count:
      return MPI_ERR_COUNT;
    case Code::type:
      return MPI_ERR_TYPE;
    case Code::op:
      return MPI_ERR_OP;
    case Code::rank:
      return MPI_ERR_RANK;
    case Code::base:
      return MPI_ERR_BASE;
    case Code::size:
      return MPI_ERR_SIZE;
    case Code::displacement:
    case Code::alignment:
      return MPI_ERR_DISP;
    case Code::setting:
      return MPI_ERR_INFO_VALUE;
    case Code::range:
      return MPI_ERR_RMA_RANGE;
    case Code::sync:
      return MPI_ERR_RMA_SYNC;
    case Code::attach:
      return MPI_ERR_RMA_ATTACH;
    case Code::flavor:
      return MPI_ERR_RMA_FLAVOR;
    case Code::no_memory:
      return MPI_ERR_NO_MEM;
    case Code::limit:
    case Code::unreachable:
    case Code::peer_failed:
    case Code::protocol:
    case Code::system:
      break;
  }
  return MPI_ERR_OTHER;
}

int raise_on_window(MPI_Win window, std::string_view call, const MpiResult& failure) {
  MpiResult named = failure;
  if (const core::Window* served = adapter.windows.find(window)) {
    named.status = guarded([&] {
      return Status(failure.status.code(),
                    core::WindowHints::with_name(served->hints(), failure.status.message()));
    });
  }
  return raise_on(window, PLUMB_HOST(Win_get_errhandler), PLUMB_HOST(Win_call_errhandler), call,
                  named);
}

int raise_on_comm(MPI_Comm comm, std::string_view call, const MpiResult& failure) {
  return raise_on(comm, PLUMB_HOST(Comm_get_errhandler), PLUMB_HOST(Comm_call_errhandler), call,
                  failure);
}

int raise_on_process(std::string_view call, const MpiResult& failure) {
  if (!world_is_open()) end_process(fmt::format("{}: {}", call, failure.status.message()));
  // MPI 4 raises these on MPI_COMM_SELF and MPI 3 on MPI_COMM_WORLD. A program has set the handler
  // of whichever it expects.
  const bool self_is_fatal = has_fatal_handler(MPI_COMM_SELF, PLUMB_HOST(Comm_get_errhandler));
  return raise_on_comm(self_is_fatal ? MPI_COMM_WORLD : MPI_COMM_SELF, call, failure);
}

int raise_for_freed_window(std::string_view call) {
  return raise_on_process(call, {MPI_ERR_WIN, fail(Code::argument, "the window has been freed")});
}

}  // namespace plumb::mpi
