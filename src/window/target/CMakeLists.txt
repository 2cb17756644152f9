target_sources(plumb_core PRIVATE local_target.cpp lock_holders.cpp lock_queue.cpp lock_server.cpp
  registered_regions.cpp responder.cpp run_list.cpp)
