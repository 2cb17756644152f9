target_sources(plumb_core PRIVATE acceptor.cpp dialler.cpp interfaces.cpp ip_address.cpp
               link.cpp poller.cpp private_descriptor.cpp protocol.cpp socket.cpp tcp.cpp)
