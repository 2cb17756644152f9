target_sources(plumb_core PRIVATE
               checker.cpp conflicts.cpp epoch_tracker.cpp finding.cpp happens_before.cpp
               history.cpp job_order.cpp journal.cpp own_accesses.cpp pending_buffers.cpp
               process_checker.cpp reporter.cpp review.cpp sampling.cpp watchpoints.cpp)
