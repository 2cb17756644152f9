target_sources(plumb_core PRIVATE doorbell.cpp handover.cpp inbox.cpp shm.cpp)
