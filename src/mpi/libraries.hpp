#pragma once

// Questions to the dynamic loader.

#include <link.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace plumb::mpi {

// The paths of those that are loaded, without the program's own.
std::vector<std::string> loaded_libraries();
// Tells cheaply whether that list may have grown.
std::uint64_t libraries_ever_loaded();

// The loaded library, other than the adapter, that defines `symbol`: a handle that stays open, or
// null. RTLD_NEXT would miss one that an interpreter opened with RTLD_LOCAL.
void* library_defining(const char* symbol);

// The program or library in which `address` lies, or null.
const link_map* library_at(const void* address);

// The symbols that a library takes from others, and those that it defines.
std::vector<std::string_view> imports_of(const link_map& library);
std::vector<std::string_view> exports_of(const link_map& library);

}  // namespace plumb::mpi
