target_sources(plumb_core PRIVATE cursor.cpp element.cpp layout.cpp)
