target_sources(plumb_core PRIVATE collectives.cpp team.cpp)
