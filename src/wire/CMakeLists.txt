target_sources(plumb_core PRIVATE address.cpp message.cpp)
