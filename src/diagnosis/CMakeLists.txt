target_sources(plumb_core PRIVATE audit.cpp auditor.cpp exit_report.cpp observers.cpp)
add_subdirectory(check)
add_subdirectory(hang)
add_subdirectory(profile)
