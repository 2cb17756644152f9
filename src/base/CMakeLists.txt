target_sources(plumb_core PRIVATE descriptor.cpp futex.cpp report.cpp status.cpp)
