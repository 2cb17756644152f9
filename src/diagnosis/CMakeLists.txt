target_sources(plumb_core PRIVATE audit.cpp auditor.cpp exit_report.cpp json.cpp observers.cpp
                                  place.cpp)
target_include_directories(plumb_core SYSTEM PRIVATE "${PLUMB_JSON_HEADERS}")
set_source_files_properties(json.cpp TARGET_DIRECTORY plumb_core
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_subdirectory(symbols)
add_subdirectory(check)
add_subdirectory(hang)
add_subdirectory(profile)
