target_sources(plumb_core PRIVATE
  audit.cpp counters.cpp descriptor.cpp exit_report.cpp futex.cpp process.cpp report.cpp
  setting_table.cpp settings.cpp status.cpp text.cpp thread.cpp)
