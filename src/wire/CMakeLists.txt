target_sources(plumb_core PRIVATE address.cpp contribution.cpp message.cpp)
