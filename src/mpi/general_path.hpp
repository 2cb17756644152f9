#pragma once

#include "mpi/transfer.hpp"

// The general path of each call, for its plain, request-based and large-count forms. Each takes its
// entry point's arguments, in their order, and is never inlined. So the entry point reaches it by a
// jump and keeps no frame for it.

namespace plumb::mpi {

template <class Host, class Count, class... Request>
[[gnu::noinline]] int general_put(Host host, const void* source, Count source_count,
                                  MPI_Datatype source_type, int rank, MPI_Aint displacement,
                                  Count target_count, MPI_Datatype target_type, MPI_Win win,
                                  Request... request) {
  const RmaCall transfer{.verb = core::Verb::put,
                         .rank = rank,
                         .displacement = displacement,
                         .target = {target_count, target_type},
                         .source = source,
                         .source_items = {source_count, source_type}};
  const auto body = [&](core::Window& window) { return issue(window, win, transfer, request...); };
  return serve(win, body, host, source, source_count, source_type, rank, displacement, target_count,
               target_type, win, request...);
}

template <class Host, class Count, class... Request>
[[gnu::noinline]] int general_get(Host host, void* result, Count result_count,
                                  MPI_Datatype result_type, int rank, MPI_Aint displacement,
                                  Count target_count, MPI_Datatype target_type, MPI_Win win,
                                  Request... request) {
  const RmaCall transfer{.verb = core::Verb::get,
                         .rank = rank,
                         .displacement = displacement,
                         .target = {target_count, target_type},
                         .result = result,
                         .result_items = {result_count, result_type}};
  const auto body = [&](core::Window& window) { return issue(window, win, transfer, request...); };
  return serve(win, body, host, result, result_count, result_type, rank, displacement, target_count,
               target_type, win, request...);
}

template <class Host, class Count, class... Request>
[[gnu::noinline]] int general_accumulate(Host host, const void* source, Count source_count,
                                         MPI_Datatype source_type, int rank, MPI_Aint displacement,
                                         Count target_count, MPI_Datatype target_type, MPI_Op op,
                                         MPI_Win win, Request... request) {
  const RmaCall transfer{.verb = core::Verb::accumulate,
                         .op = op,
                         .rank = rank,
                         .displacement = displacement,
                         .target = {target_count, target_type},
                         .source = source,
                         .source_items = {source_count, source_type}};
  const auto body = [&](core::Window& window) { return issue(window, win, transfer, request...); };
  return serve(win, body, host, source, source_count, source_type, rank, displacement, target_count,
               target_type, op, win, request...);
}

template <class Host, class Count, class... Request>
[[gnu::noinline]] int general_get_accumulate(Host host, const void* source, Count source_count,
                                             MPI_Datatype source_type, void* result,
                                             Count result_count, MPI_Datatype result_type, int rank,
                                             MPI_Aint displacement, Count target_count,
                                             MPI_Datatype target_type, MPI_Op op, MPI_Win win,
                                             Request... request) {
  const RmaCall transfer{.verb = core::Verb::get_accumulate,
                         .op = op,
                         .rank = rank,
                         .displacement = displacement,
                         .target = {target_count, target_type},
                         .source = source,
                         .source_items = {source_count, source_type},
                         .result = result,
                         .result_items = {result_count, result_type}};
  const auto body = [&](core::Window& window) { return issue(window, win, transfer, request...); };
  return serve(win, body, host, source, source_count, source_type, result, result_count,
               result_type, rank, displacement, target_count, target_type, op, win, request...);
}

}  // namespace plumb::mpi
