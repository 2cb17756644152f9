target_sources(plumb_core PRIVATE
  advice.cpp habits.cpp ledger.cpp picture.cpp profile.cpp profiler.cpp publish.cpp table.cpp
  trace.cpp window_recording.cpp)
