target_sources(plumb_core PRIVATE
  counters.cpp descriptor.cpp futex.cpp process.cpp rank_list.cpp report.cpp setting_table.cpp
  settings.cpp status.cpp text.cpp thread.cpp)
