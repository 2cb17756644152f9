#pragma once

#include <algorithm>
#include <array>
#include <string_view>

// Needs no mpi.h, since plumb-mpi asks it too.

namespace plumb::mpi {

// Whether a host's function of this name would go wrong with a stand-in handle, so that an adapter
// must define it. A window call of a future standard counts, until it is listed here.
constexpr bool is_rma_symbol(std::string_view symbol) {
  using namespace std::string_view_literals;
  constexpr std::array kOperations{"Put"sv,          "Get"sv,
                                   "Rput"sv,         "Rget"sv,
                                   "Accumulate"sv,   "Get_accumulate"sv,
                                   "Raccumulate"sv,  "Rget_accumulate"sv,
                                   "Fetch_and_op"sv, "Compare_and_swap"sv};
  // The host keeps these properties of a window, on the stand-in.
  constexpr std::array kLeftToHost{"c2f"sv,
                                   "f2c"sv,
                                   "toint"sv,
                                   "fromint"sv,
                                   "get_name"sv,
                                   "set_name"sv,
                                   "create_keyval"sv,
                                   "free_keyval"sv,
                                   "get_errhandler"sv,
                                   "set_errhandler"sv,
                                   "call_errhandler"sv,
                                   "create_errhandler"sv};
  const auto consume = [&symbol](std::string_view prefix) {
    const bool found = symbol.starts_with(prefix);
    if (found) symbol.remove_prefix(prefix.size());
    return found;
  };
  const auto among = [&symbol](const auto& names) {
    return std::find(names.begin(), names.end(), symbol) != names.end();
  };
  if (!consume("PMPI_")) return false;
  // Some hosts keep their Fortran bindings in the same library, as PMPI_Win_fence_f08 and the like.
  if (symbol.ends_with("_f") || symbol.find("_f08") != std::string_view::npos) return false;
  if (consume("Win_")) return !among(kLeftToHost);
  if (symbol.ends_with("_c")) symbol.remove_suffix(2);
  return among(kOperations);
}

// The same for a host's own extensions, such as Intel MPI's MPIX_Put_notify. No adapter defines
// them, so they matter only to a program that calls one.
constexpr bool is_rma_extension(std::string_view symbol) {
  const auto has = [symbol](std::string_view part) {
    return symbol.find(part) != std::string_view::npos;
  };
  if (symbol.starts_with("MPIX_Win_")) return !has("errhandler") && !has("keyval");
  return symbol.starts_with("MPIX_") && has("_notify");
}

}  // namespace plumb::mpi
