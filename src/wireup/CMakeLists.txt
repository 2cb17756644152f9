target_sources(plumb_core PRIVATE identity.cpp wire_up.cpp)
