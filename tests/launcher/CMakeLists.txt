if(CMAKE_CROSSCOMPILING)
  return()
endif()
include(LaunchTest.cmake)

plumb_unit_test(hosts hosts_test.cpp)
target_link_libraries(hosts_test PRIVATE plumbrun_plan)

plumb_launch_test(plumbrun.usage usage_test.py LABELS quick)
plumb_launch_test(plumbrun.output output_test.py)
plumb_launch_test(plumbrun.endings endings_test.py)
