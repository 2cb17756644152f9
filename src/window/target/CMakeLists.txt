target_sources(plumb_core PRIVATE local_target.cpp responder.cpp run_list.cpp)
