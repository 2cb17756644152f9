# What the library itself needs. Optional dependencies are found by the folder that uses them.

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(PkgConfig)
