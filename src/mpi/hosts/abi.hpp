#pragma once

// Version 1 of the standard ABI of MPI 5, whoever implements it. interface.hpp explains the
// members.

#include <string>

#include "mpi/host_library.hpp"

namespace plumb::mpi {

// The ABI has no such type, and converts handles to and from int.
using MPI_Fint = int;

}  // namespace plumb::mpi

#include "mpi/hosts/added_codes.hpp"
#include "mpi/hosts/interface.hpp"

namespace plumb::mpi {

class StandardAbi {
 public:
  static constexpr std::string_view kTitle = "MPI's standard ABI";
  static constexpr std::size_t kIdleStandIns = 64;  // The host may be MPICH.

  static bool recognizes(bool (* /*exports*/)(const char*)) { return standard_abi_version() == 1; }

  // The standard has no hook.
  static constexpr bool kMayLackHook = true;
  static bool register_progress_hook(ProgressHook /*hook*/) { return false; }
  static void unregister_progress_hook() {}

  static MPI_Errhandler aborting_handler() { return MPI_ERRORS_ABORT; }

  int code_with_text(int error_class, const std::string& text) {
    return added_codes_.code_with_text(error_class, text);
  }

  static constexpr int kFortranKeyOffset = 0;
  static MPI_Win window_from_fortran(MPI_Fint handle) { return PLUMB_HOST(Win_fromint)(handle); }
  static MPI_Datatype type_from_fortran(MPI_Fint handle) {
    return PLUMB_HOST(Type_fromint)(handle);
  }

 private:
  AddedCodes added_codes_;
};

using Abi = StandardAbi;

}  // namespace plumb::mpi
