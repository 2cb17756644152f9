find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# It measures libplumb through the public API; the core only lends its parsers.
add_executable(plumb-bench cases.cpp handover.cpp limits.cpp main.cpp)
target_link_libraries(plumb-bench PRIVATE plumb::plumb plumb_core CLI11::CLI11
                                          nlohmann_json::nlohmann_json)

install(TARGETS plumb-bench)
install(FILES "${PROJECT_SOURCE_DIR}/docs/man/plumb-bench.1"
        DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
