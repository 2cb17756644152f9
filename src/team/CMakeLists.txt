target_sources(plumb_core PRIVATE
  collectives.cpp engine.cpp identity.cpp outbox.cpp progress.cpp reassembler.cpp team.cpp
  wait.cpp wire_up.cpp)
