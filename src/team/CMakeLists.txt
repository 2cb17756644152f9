target_sources(plumb_core PRIVATE consensus.cpp meeting.cpp subteam.cpp team.cpp)
