#pragma once

#include <optional>

#include "mpi/windows.hpp"

// The host stores the program's attributes on the stand-in. The adapter answers for the predefined
// ones, and notes the keys of the others, since a pooled stand-in is never freed.

namespace plumb::mpi {

// A predefined attribute as each language gets it.
struct AttributeValue {
  void* in_c;
  MPI_Aint in_fortran;
};

// Empty for another key, or a window that plumb does not serve.
std::optional<AttributeValue> predefined_attribute(MPI_Win handle, int keyval);

// After the host has set or deleted an attribute.
void note_keyval(MPI_Win handle, int keyval, bool present);

// MPI_Win_delete_attr.
int delete_attribute(MPI_Win handle, int keyval);

// Deletes the program's attributes of a window that is being freed, and so runs their callbacks.
// Returns the host's code, for which the host has called the window's error handler.
int delete_attributes(MPI_Win handle, WindowRecord& window);

}  // namespace plumb::mpi
