// Takes the place of the adapter's function of this name.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
const char* __asan_default_options(void) { return "detect_leaks=0"; }
