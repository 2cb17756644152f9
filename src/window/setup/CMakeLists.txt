target_sources(plumb_core PRIVATE block_maker.cpp builder.cpp placement.cpp survey.cpp)
