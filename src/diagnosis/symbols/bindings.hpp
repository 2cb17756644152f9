#pragma once

#include <string_view>

// Tells the code that only passes a call on from the user's own.

namespace plumb::core {

// A library of an MPI's, of OpenCoarrays' or of plumb's.
bool is_binding_module(std::string_view path);

// A loaded library with a definition of `call`, which is a name such as "MPI_Put": a PMPI tool.
bool is_tool_module(const char* path, const char* call);

// mpi4py, or what ctypes and cffi call through.
bool is_python_module(std::string_view path);

// A header of plumb's or of the C++ library.
bool is_binding_source(std::string_view path);

// The same by the mangled name, where there is no debug information.
bool is_binding_symbol(std::string_view symbol);

// A PMPI tool's function, or a linked-in binding of `call`, which is a name such as "MPI_Put".
bool is_wrapper_symbol(std::string_view symbol, std::string_view call);

}  // namespace plumb::core
