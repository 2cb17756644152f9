include(Hosts.cmake)
