target_sources(plumb_core PRIVATE local_target.cpp registered_regions.cpp responder.cpp run_list.cpp)
