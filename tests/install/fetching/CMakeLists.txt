cmake_minimum_required(VERSION 3.25)
project(fetching LANGUAGES C)
include(CTest)

include(FetchContent)
FetchContent_Declare(plumb GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
FetchContent_MakeAvailable(plumb)

add_executable(fetched_hello "${plumb_SOURCE_DIR}/examples/hello.c")
target_link_libraries(fetched_hello PRIVATE plumb::plumb)
