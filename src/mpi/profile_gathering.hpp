#pragma once

#include "bootstrap/marks.hpp"

namespace plumb::mpi {

// For a rank that profiles, at the end of MPI_Init: arranges for one report in MPI_Finalize. The
// ranks that profile find each other by their marks, so the others take no part and need no
// adapter. Without marks, which may be null, each reports for itself as it exits.
void arrange_profile(core::Marks* marks);

}  // namespace plumb::mpi
