target_sources(plumb_core PRIVATE
  address_table.cpp directory.cpp engine.cpp failure_detector.cpp lasting_ranges.cpp
  notice_tree.cpp outbox.cpp progress.cpp reassembler.cpp roster.cpp wait.cpp)
