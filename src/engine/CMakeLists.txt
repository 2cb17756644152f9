target_sources(plumb_core PRIVATE
  engine.cpp failure_detector.cpp lasting_ranges.cpp outbox.cpp progress.cpp reassembler.cpp
  wait.cpp)
