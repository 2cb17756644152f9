#pragma once

// The host MPI's library. The adapter is not linked to it: it is preloaded into shells that have no
// MPI and into interpreters that load one later, and one ABI goes by several library names. So
// every function and predefined object is looked up at its first use.

#pragma GCC visibility push(default)
#include <mpi.h>
#pragma GCC visibility pop

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <string_view>

#include "base/status.hpp"

namespace plumb::mpi {

using core::Code;
using core::fail;
using core::Result;
using core::Status;

// Whether a shared MPI with the adapter's ABI is loaded. The rest of this file needs one.
bool host_has_this_abi();

// A function of the host's C library, never the adapter's own of that name. Null if there is none.
void* find_host_function(const char* name);
// The same, but it must exist.
void* host_function(const char* name);
// A function of the host's Fortran library, which must exist.
void* host_fortran_function(const char* name);
// A predefined object as the program sees it. Null if there is none.
void* find_host_object(const char* name);

// The major version of the standard ABI that the host's library has, or -1 if it has its own. This
// may be asked of any MPI, at any time.
int standard_abi_version();

// For faults that no error handler can take.
[[noreturn]] void end_process(std::string_view message);

// Between MPI_Init and MPI_Finalize. A program of the sessions model has no MPI_COMM_WORLD.
bool world_is_open();

// This process's rank in the whole job.
int world_rank();

// Success, or a failure that names the host's call and quotes its reason.
Status host_status(std::string_view call, int code);

template <std::size_t kLength>
struct SymbolName {
  constexpr SymbolName(const char (&literal)[kLength]) {  // NOLINT(*-avoid-c-arrays)
    std::copy_n(literal, kLength, text.begin());
  }
  std::array<char, kLength> text{};
};

template <SymbolName kSymbol, class Function>
struct HostCall;

template <SymbolName kSymbol, class Returned, class... Arguments>
struct HostCall<kSymbol, Returned(Arguments...)> {
  // As the program knows it: the symbol without its P.
  static constexpr std::string_view name() { return &kSymbol.text[1]; }

  Returned operator()(Arguments... arguments) const {
    static const auto kFunction =
        std::bit_cast<Returned (*)(Arguments...)>(host_function(kSymbol.text.data()));
    return kFunction(arguments...);
  }
  Status checked(Arguments... arguments) const {
    return host_status(name(), (*this)(arguments...));
  }
};

template <SymbolName kSymbol>
void* host_object() {
  static void* const kObject = find_host_object(kSymbol.text.data());
  return kObject;
}

}  // namespace plumb::mpi

// The host's own MPI_name, as a function object.
#define PLUMB_HOST(name) (::plumb::mpi::HostCall<"PMPI_" #name, decltype(PMPI_##name)>{})
