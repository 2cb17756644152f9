plumb_unit_test(bootstrap caller_exchange_test.cpp pmi_line_test.cpp LABELS cross)

if(CMAKE_CROSSCOMPILING)
  return()
endif()
include(../launcher/LaunchTest.cmake)

add_executable(exchange_probe exchange_probe.cpp)
target_link_libraries(exchange_probe PRIVATE plumb_core)
plumb_build_for(exchange_probe tools)
set(probe PROBE=$<TARGET_FILE:exchange_probe>)

plumb_launch_test(bootstrap.plumbrun launchers_test.py CASES Alone Plumbrun StrangeLauncher
                  PROGRAMS ${probe})

if(PLUMB_FULL_SUITE AND PLUMB_WITH_MPI)
  add_executable(mpich_probe mpich_probe.c)
  target_link_libraries(mpich_probe PRIVATE plumb::plumb plumb_host_mpich)
  plumb_launch_test(bootstrap.hydra launchers_test.py CASES Hydra HydraPort BesideMpich
                    PROGRAMS ${probe} HYDRA=${PLUMB_MPIEXEC_mpich}
                             MPICH_PROBE=$<TARGET_FILE:mpich_probe>)
  plumb_launch_test(bootstrap.pmix launchers_test.py CASES OpenMpi
                    PROGRAMS ${probe} MPIRUN=${PLUMB_MPIEXEC_openmpi})
endif()
