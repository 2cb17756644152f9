// Starts and ends the exception support of a module that has a private C++ runtime.

#include <unwind.h>

// libstdc++'s hook for memory checkers, which cannot find it in a private copy.
void free_emergency_pool() noexcept asm("_ZN9__gnu_cxx9__freeresEv");

namespace plumb::core {
namespace {

// Another unwinder may pass through this module's frames: for an exception that the program's error
// handler throws, or for a cancelled thread. It then calls into this module's libgcc, which aborts
// unless an unwinding of its own has filled its table of registers.
[[gnu::constructor]] void start_unwinder() {
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
}

// The lowest priority, so after the module's other destructors.
[[gnu::destructor(101)]] void end_exceptions() { free_emergency_pool(); }

}  // namespace
}  // namespace plumb::core
