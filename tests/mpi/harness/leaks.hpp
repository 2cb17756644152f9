#pragma once

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define MPITEST_CHECKS_LEAKS
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define MPITEST_CHECKS_LEAKS
#endif

#ifdef MPITEST_CHECKS_LEAKS
#include <sanitizer/lsan_interface.h>
#endif

// The hosts leak. So a call that is the host's alone may be excused, and the check comes before
// MPI_Finalize. Neither can hide a leak of plumb's, as suppressing the host's library would.

namespace mpitest {

template <class HostCall>
void excusing_leaks(HostCall call) {
#ifdef MPITEST_CHECKS_LEAKS
  const __lsan::ScopedDisabler excused;
#endif
  call();
}

// Takes the place of LeakSanitizer's check at exit.
inline void check_leaks() {
#ifdef MPITEST_CHECKS_LEAKS
  __lsan_do_leak_check();
#endif
}

}  // namespace mpitest
