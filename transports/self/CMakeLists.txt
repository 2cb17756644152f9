target_sources(plumb_core PRIVATE self.cpp)
