target_sources(plumb_core PRIVATE
  engine.cpp failure_detector.cpp outbox.cpp progress.cpp reassembler.cpp wait.cpp)
