target_sources(plumb_core PRIVATE consensus.cpp subteam.cpp team.cpp)
