target_sources(plumb_core PRIVATE identity.cpp link_chooser.cpp roll_call.cpp share.cpp wire_up.cpp)
