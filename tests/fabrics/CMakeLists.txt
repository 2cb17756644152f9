# The plugins ofi and ucx: alone, under the native suite, and under both adapters.

if(CMAKE_CROSSCOMPILING)
  return()
endif()
if(NOT TARGET plumb_ofi OR NOT TARGET plumb_ucx)
  message(FATAL_ERROR "The tests need libfabric-dev and libucx-dev; or set BUILD_TESTING=OFF")
endif()

include(../native/NativeTest.cmake)
include(../../transports/plugin/Plugin.cmake)

# Plugins that must be refused. The orphan needs a library that lies where no search will find it.
plumb_add_plugin(old_plugin ofi "${CMAKE_CURRENT_BINARY_DIR}/old" old_plugin.cpp)
plumb_add_plugin(orphan_plugin ofi "${CMAKE_CURRENT_BINARY_DIR}/orphan" old_plugin.cpp)
add_library(absent SHARED old_plugin.cpp)
target_link_libraries(absent PRIVATE plumb_core)
set_target_properties(absent PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(orphan_plugin PRIVATE -Wl,--no-as-needed absent)
set_target_properties(orphan_plugin PROPERTIES SKIP_BUILD_RPATH ON)

# It lies in bin/, where a statically linked program finds the plugins unaided.
add_executable(fabrics_test device_test.cpp fabric_test.cpp loader_test.cpp lock_limit_test.cpp)
set_target_properties(fabrics_test PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}")
target_compile_definitions(fabrics_test PRIVATE PLUMB_BAD_PLUGINS="${CMAKE_CURRENT_BINARY_DIR}")
set(PLUMB_TEST_FABRIC_LIBRARIES "" CACHE STRING "What the plugins must load, as plumb-info names it")
target_compile_definitions(fabrics_test PRIVATE
                           "PLUMB_FABRIC_LIBRARIES=\"${PLUMB_TEST_FABRIC_LIBRARIES}\"")
target_link_libraries(fabrics_test PRIVATE plumb_fabric transport_station GTest::gmock GTest::gtest_main)
add_dependencies(fabrics_test plumb_ofi plumb_ucx old_plugin orphan_plugin)
plumb_build_for(fabrics_test unit)

function(fabric_unit_test name filter)
  add_test(NAME unit.fabrics.${name} COMMAND fabrics_test "--gtest_filter=${filter}")
  set_tests_properties(unit.fabrics.${name} PROPERTIES TIMEOUT 120 LABELS unit ENVIRONMENT "${ARGN}")
endfunction()

set(over_ofi_rxm "FI_PROVIDER=tcp,ofi_rxm")
set(over_ofi_shm FI_PROVIDER=shm)
set(over_ucx_tcp UCX_TLS=tcp)
set(over_ucx_shm UCX_TLS=sm,self)

fabric_unit_test(loading "Loader.*:LockLimit.*:*Loading*:*OnlyLoopback*")
fabric_unit_test(tcp "Each/*-*OnlyLoopback*" ${PLUMB_LOOPBACK_ONLY} ${over_ofi_rxm} ${over_ucx_tcp})

plumb_add_plugin(demanding_plugin ofi "${CMAKE_CURRENT_BINARY_DIR}/demanding"
                 demanding_provider.cpp demanding_regions.cpp)
target_link_libraries(demanding_plugin PRIVATE plumb_ofi_objects)
plumb_build_for(demanding_plugin native)

# A fabric sees no difference between plumb's heap and malloc's.
function(native_job transport way filter)
  plumb_native_test(NAME fabrics.native.${transport}_${way} RANKS 2 FILTER "${filter}-*OnHeap"
                    ENVIRONMENT PLUMB_TRANSPORTS=${transport},self ${over_${transport}_${way}}
                    COUNTS ${transport}>0 shm=0 cma=0 tcp=0)
endfunction()
native_job(ofi rxm "*")
native_job(ucx tcp "*")
native_job(ofi shm "Transfer.*:Signals.*:*Threads*")
native_job(ucx shm "Transfer.*:*Threads*")

# Each mode is on in some job and off in another.
function(demanding_job name demands)
  plumb_native_test(NAME fabrics.demands.${name} RANKS 2 FILTER "Transfer.*/CreatedOnMalloc"
                    ENVIRONMENT PLUMB_TRANSPORTS=ofi,self ${over_ofi_rxm} PLUMB_TEST_DEMANDS=${demands}
                                "PLUMB_PLUGIN_PATH=${CMAKE_CURRENT_BINARY_DIR}/demanding"
                    PRINTS "demanding provider: ${demands}" COUNTS ofi>0 shm=0 cma=0 tcp=0)
endfunction()
set(like_verbs local,virt_addr,allocated,prov_key,context)
demanding_job(like_verbs ${like_verbs})
demanding_job(like_cxi allocated,prov_key,endpoint)
demanding_job(raw_keys raw,small)
demanding_job(all local,virt_addr,allocated,prov_key,endpoint,raw,context2,small,fickle,lists)

add_executable(registration_test registration_test.cpp ../native/harness.cpp ../native/main.cpp)
target_include_directories(registration_test PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(registration_test PRIVATE plumb::plumb GTest::gtest)
set_target_properties(registration_test PROPERTIES ENABLE_EXPORTS ON UNITY_BUILD ON)
plumb_build_for(registration_test native rdma)
function(registration_job name filter demands)
  plumb_native_test(NAME fabrics.registration.${name} RANKS 2
                    COMMAND $<TARGET_FILE:registration_test> "--gtest_filter=${filter}"
                    ENVIRONMENT PLUMB_TRANSPORTS=ofi,self ${over_ofi_rxm}
                                PLUMB_TEST_DEMANDS=${like_verbs},${demands}
                                "PLUMB_PLUGIN_PATH=${CMAKE_CURRENT_BINARY_DIR}/demanding"
                    COUNTS ofi>0 shm=0 cma=0 tcp=0 ${ARGN})
endfunction()
registration_job(kept "-TightLimit.*" lists)
set(one_notice_for_each_rank "(?s)\\A(?!(.*?slower route){3})")
registration_job(tight "TightLimit.*" tight
                 PRINTS "slower route.*ulimit -l unlimited" "${one_notice_for_each_rank}")

# Jobs that end in a message.
function(troubled_job name message)
  add_test(NAME fabrics.trouble.${name} COMMAND plumbrun -n 2 $<TARGET_FILE:hello>)
  set_tests_properties(fabrics.trouble.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${message}"
                       ENVIRONMENT "${PLUMB_LOOPBACK_ONLY};${ARGN}" LABELS native TIMEOUT 60)
endfunction()
if(PLUMB_BUILD_EXAMPLES)
  troubled_job(no_provider "libfabric has no provider.*add shm or tcp"
               PLUMB_TRANSPORTS=ofi FI_PROVIDER=absent)
  troubled_job(fallback "reached by tcp\nok"
               PLUMB_TRANSPORTS=ucx,tcp UCX_TLS=rc_verbs)
  troubled_job(cut_off "the fabric does not connect"
               PLUMB_TRANSPORTS=ofi ${over_ofi_rxm} PLUMB_TEST_DEMANDS=cut_off PLUMB_TIMEOUT=4s
               "PLUMB_PLUGIN_PATH=${CMAKE_CURRENT_BINARY_DIR}/demanding")
endif()

add_subdirectory(choice)

# Debian's MPICH runs on UCX. Open MPI is made to run on whichever library plumb uses.
set(beside_ofi UCX_TLS=sm,self OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_mtl_ofi_provider_include=tcp)
set(beside_ucx OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any)
# The suite looks for leaks while the host's UCX is live, and cannot tell whose blocks it finds.
# The native jobs above check the plugin for leaks.
list(APPEND beside_ucx ASAN_OPTIONS=detect_leaks=0)
if(PLUMB_FULL_SUITE)
  set(filter "-*Shared*:Heavy*:Alone*")
else()
  # The scenarios, less those that only repeat a round trip thousands of times.
  set(filter "S??.*-*Shared*:*Heavy*:*Alone*:S04.*:S06.*:S18.*:S20.*:S21.*")
endif()
# Over UCX's tcp, MPICH 4.0 can hang in its own MPI_Finalize: one rank waits in the launcher's
# barrier while the others wait for it to close their connections.
set(ways_openmpi ofi_rxm ucx_tcp)
set(ways_mpich ofi_rxm ucx_shm)
foreach(host IN LISTS PLUMB_MPI_HOSTS)
  foreach(way IN LISTS ways_${host})
    string(SUBSTRING ${way} 0 3 transport)
    plumb_mpi_test(NAME fabrics.${host}.${way} HOST ${host} RANKS 4
                   COMMAND $<TARGET_FILE:mpi_suite_${host}> "--gtest_filter=${filter}"
                   ENVIRONMENT PLUMB_TRANSPORTS=${transport},self ${over_${way}} ${beside_${transport}}
                               PLUMB_TEST_PROGRAMS=1
                   COUNTS ${transport}>0 shm=0 cma=0 tcp=0)
  endforeach()
endforeach()

# Short jobs for the stage `hosts`, whose plugins run on other libraries than Debian's.
if(PLUMB_TEST_FABRIC_LIBRARIES)
  set(over_ofi_tcp FI_PROVIDER=tcp)  # From libfabric 1.18 on, it needs no rxm.
  set(ways_openmpi ofi_rxm ucx_tcp)
  set(ways_mpich ofi_tcp ucx_shm)
  foreach(host IN ITEMS openmpi mpich)
    foreach(way IN LISTS ways_${host})
      string(SUBSTRING ${way} 0 3 transport)
      plumb_mpi_test(NAME fabrics.current.${host}.${way} HOST ${host} RANKS 3
                     COMMAND $<TARGET_FILE:mpi_suite_${host}> --gtest_filter=Model.*-*Shared*
                     ENVIRONMENT PLUMB_TRANSPORTS=${transport},self ${over_${way}}
                                 PLUMB_TEST_PROGRAMS=1
                     COUNTS ${transport}>0 shm=0 cma=0 tcp=0)
    endforeach()
  endforeach()
endif()
