# Small C programs, for what shows only from outside a job.

# program_job(NAME HOST TRANSPORT_SET keywords of plumb_mpi_test...)
function(program_job name host transports)
  # The hosts leak. The suite, which can tell their leaks from plumb's, checks for both.
  plumb_mpi_test(NAME mpi.${host}.${transports}.${name} HOST ${host} RANKS 2 LABELS quick ${ARGN}
                 ENVIRONMENT LSAN_OPTIONS=detect_leaks=0 ${${transports}_environment})
endfunction()

foreach(host IN LISTS PLUMB_MPI_HOSTS)
  add_executable(ring_${host} ring.c)
  add_executable(linked_ring_${host} ring.c)
  add_executable(audited_${host} audited.c)
  target_link_libraries(ring_${host} PRIVATE plumb_host_${host})
  target_link_libraries(linked_ring_${host} PRIVATE plumb_mpi_${host} plumb_host_${host})
  target_link_libraries(audited_${host} PRIVATE plumb_host_${host})
  set_target_properties(audited_${host} PROPERTIES ENABLE_EXPORTS ON C_VISIBILITY_PRESET default)
  foreach(program IN ITEMS ring linked_ring audited)
    plumb_build_for(${program}_${host} mpi quick)
  endforeach()

  set(ring $<TARGET_FILE:ring_${host}>)
  program_job(preloaded ${host} default COMMAND ${ring} COUNTS puts=2 gets=2 atomics=2 shm=6)
  program_job(linked ${host} tcp LINKED COMMAND $<TARGET_FILE:linked_ring_${host}>
              COUNTS puts=2 gets=2 atomics=2 tcp=6)
  program_job(inside_finalize ${host} tcp_cma COMMAND ${ring} late COUNTS cma=8 tcp=4)
  program_job(fatal_by_default ${host} default FAILS COMMAND ${ring} overrun
              PRINTS "plumb: MPI_Put: 4 bytes at byte offset 12 lie outside the window")

  program_job(audit ${host} default COMMAND $<TARGET_FILE:audited_${host}>
              ENVIRONMENT PLUMB_AUDIT=1 COUNTS atomics=8 bounced=6 PRINTS
              "plumb audit: rank 0: accumulate at .*add_from_packed_record.*: origin .* aligned to 1, needs 8. 3 calls, 96 bytes bounced"
              "plumb audit: rank 1: get at .*get_doubles_as_floats.*: origin is float.* but target is ")
  set_tests_properties(mpi.${host}.default.audit PROPERTIES FAIL_REGULAR_EXPRESSION add_cleanly)
endforeach()

program_job(session mpich tcp COMMAND $<TARGET_FILE:ring_mpich> session COUNTS puts=2 tcp=6)

if(NOT PLUMB_FULL_SUITE)
  return()
endif()

set(ofi_environment PLUMB_TRANSPORTS=ofi,self "FI_PROVIDER=tcp,ofi_rxm")
set(ucx_environment PLUMB_TRANSPORTS=ucx,self UCX_TLS=tcp)

# death_jobs(HOST TRANSPORT_SET moment...)
function(death_jobs host transports)
  foreach(moment IN LISTS ARGN)
    plumb_mpi_test(NAME faults.${host}.${transports}.${moment} HOST ${host} RANKS 2 FAILS TIMEOUT 30
                   COMMAND $<TARGET_FILE:dying_${host}> ${moment} LABELS faults
                   ENVIRONMENT PLUMB_TIMEOUT=2s ${${transports}_environment}
                   PRINTS "(?s)survivor: .*MPI_[A-Za-z_]+: [^:]*rank 1.*(is lost|has ended)")
    set_tests_properties(faults.${host}.${transports}.${moment} PROPERTIES PROCESSORS 1)
  endforeach()
endfunction()

foreach(host IN LISTS PLUMB_MPI_HOSTS)
  add_executable(dying_${host} dying.c)
  target_link_libraries(dying_${host} PRIVATE plumb_host_${host})
  foreach(set IN ITEMS default tcp)
    death_jobs(${host} ${set} creation transfer lock fence)
  endforeach()
endforeach()
death_jobs(openmpi ucx transfer fence)
death_jobs(mpich ofi transfer fence)

# MPICH 4.0 has no progress hook, so the adapter serves peers while it waits in the host's place.
add_executable(blocked_mpich blocked.c)
target_link_libraries(blocked_mpich PRIVATE plumb_host_mpich)
plumb_build_for(blocked_mpich mpi)
foreach(call IN ITEMS recv sendrecv ssend probe iprobe wait waitall waitany waitsome test barrier
                      bcast allreduce)
  plumb_mpi_test(NAME mpi.mpich.default.blocked_in_${call} HOST mpich RANKS 2
                 COMMAND $<TARGET_FILE:blocked_mpich> ${call} COUNTS puts=3000 shm>0
                 ENVIRONMENT LSAN_OPTIONS=detect_leaks=0)
endforeach()

# A target with a processor of its own shares a long copy: in plumb's waits, and in the host's if
# that has a hook or the window needs messages.
cmake_host_system_information(RESULT processors QUERY NUMBER_OF_LOGICAL_CORES)
if(processors GREATER 1)
  foreach(host IN ITEMS openmpi mpich)
    add_executable(long_copies_${host} long_copies.c)
    target_link_libraries(long_copies_${host} PRIVATE plumb_host_${host})
    set(program $<TARGET_FILE:long_copies_${host}>)
    program_job(shared_copy.allocated ${host} default COMMAND ${program} allocated fence
                COUNTS shm=160 helped>0)
    program_job(shared_copy.dynamic ${host} default COMMAND ${program} dynamic barrier
                COUNTS shm=160 helped>0)
    program_job(shared_copy.created ${host} default COMMAND ${program} created barrier
                COUNTS cma=160 helped>0)
  endforeach()
  program_job(shared_copy.in_hook openmpi default
              COMMAND $<TARGET_FILE:long_copies_openmpi> allocated barrier COUNTS shm=160 helped>0)
endif()
