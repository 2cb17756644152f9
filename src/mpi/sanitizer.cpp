// g++'s AddressSanitizer refuses to start behind a preloaded library, lest that hide its malloc.
// The adapter defines no function of the C library, so the check can go. Unlike ASAN_OPTIONS, this
// survives a job script that sets that variable.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
