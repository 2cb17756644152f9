target_sources(plumb_core PRIVATE hang_reporter.cpp)
