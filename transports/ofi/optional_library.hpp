#pragma once

#include <dlfcn.h>

namespace plumb::core::ofi {

// A library that the plugin loads when it needs it, and does without on a node that lacks it. It is
// never closed, since it may have exit handlers.
class OptionalLibrary {
 public:
  explicit OptionalLibrary(const char* file) : handle_(::dlopen(file, RTLD_LAZY | RTLD_LOCAL)) {}

  template <class Function>
  Function* find(const char* name) {
    void* const found = handle_ == nullptr ? nullptr : ::dlsym(handle_, name);
    complete_ = complete_ && found != nullptr;
    // POSIX makes this the function's own entry address; no data is read through it.
    return reinterpret_cast<Function*>(found);
  }

  // Whether every find() has succeeded.
  bool complete() const { return complete_; }

 private:
  void* handle_;
  bool complete_ = true;
};

}  // namespace plumb::core::ofi

#define PLUMB_FIND_IN(library, function) (library).find<decltype(function)>(#function)
