target_sources(plumb_core PRIVATE
  address_table.cpp directory.cpp engine.cpp failure_detector.cpp lasting_ranges.cpp
  notice_tree.cpp outbox.cpp progress.cpp reassembler.cpp roll_call.cpp roster.cpp wait.cpp
  wait_goal.cpp)
