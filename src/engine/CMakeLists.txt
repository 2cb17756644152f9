target_sources(plumb_core PRIVATE engine.cpp outbox.cpp progress.cpp reassembler.cpp wait.cpp)
