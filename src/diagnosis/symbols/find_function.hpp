#pragma once

#include <dlfcn.h>

namespace plumb::core {

// Returns whether `library`, which is as for dlsym(), has the function.
template <class Function>
bool find_function(void* library, const char* name, Function*& into) {
  // POSIX makes this the function's own entry address; no data is read through it.
  into = reinterpret_cast<Function*>(::dlsym(library, name));
  return into != nullptr;
}

}  // namespace plumb::core
