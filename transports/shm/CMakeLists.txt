target_sources(plumb_core PRIVATE doorbell.cpp inbox.cpp shm.cpp)
