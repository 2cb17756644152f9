target_sources(plumb_core PRIVATE node_block.cpp regions.cpp stripe_directory.cpp stripes.cpp
  updater.cpp)
