target_sources(plumb_core PRIVATE audit.cpp auditor.cpp exit_report.cpp observers.cpp)
