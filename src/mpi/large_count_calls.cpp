// The communication calls with MPI 4's large counts.

#include "mpi/general_path.hpp"

#if MPI_VERSION >= 4

namespace plumb::mpi {

PLUMB_ENTRY(Put_c, const void* source, MPI_Count source_count, MPI_Datatype source_type, int rank,
            MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win) {
  if (try_put(source, {source_count, source_type}, rank, displacement, {target_count, target_type},
              win)) [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return general_put(PLUMB_HOST(Put_c), source, source_count, source_type, rank, displacement,
                     target_count, target_type, win);
}

PLUMB_ENTRY(Get_c, void* result, MPI_Count result_count, MPI_Datatype result_type, int rank,
            MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win) {
  if (try_get(result, {result_count, result_type}, rank, displacement, {target_count, target_type},
              win)) [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return general_get(PLUMB_HOST(Get_c), result, result_count, result_type, rank, displacement,
                     target_count, target_type, win);
}

PLUMB_ENTRY(Accumulate_c, const void* source, MPI_Count source_count, MPI_Datatype source_type,
            int rank, MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_type,
            MPI_Op op, MPI_Win win) {
  if (try_accumulate(source, {source_count, source_type}, rank, displacement,
                     {target_count, target_type}, op, win)) [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return general_accumulate(PLUMB_HOST(Accumulate_c), source, source_count, source_type, rank,
                            displacement, target_count, target_type, op, win);
}

PLUMB_ENTRY(Get_accumulate_c, const void* source, MPI_Count source_count, MPI_Datatype source_type,
            void* result, MPI_Count result_count, MPI_Datatype result_type, int rank,
            MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_type, MPI_Op op,
            MPI_Win win) {
  if (try_get_accumulate(source, {source_count, source_type}, result, {result_count, result_type},
                         rank, displacement, {target_count, target_type}, op, win)) [[likely]] {
    return MPI_SUCCESS;
  }
  note_call_site();
  return general_get_accumulate(PLUMB_HOST(Get_accumulate_c), source, source_count, source_type,
                                result, result_count, result_type, rank, displacement, target_count,
                                target_type, op, win);
}

PLUMB_ENTRY(Rput_c, const void* source, MPI_Count source_count, MPI_Datatype source_type, int rank,
            MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win,
            MPI_Request* request) {
  note_call_site();
  return general_put(PLUMB_HOST(Rput_c), source, source_count, source_type, rank, displacement,
                     target_count, target_type, win, request);
}

PLUMB_ENTRY(Rget_c, void* result, MPI_Count result_count, MPI_Datatype result_type, int rank,
            MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_type, MPI_Win win,
            MPI_Request* request) {
  note_call_site();
  return general_get(PLUMB_HOST(Rget_c), result, result_count, result_type, rank, displacement,
                     target_count, target_type, win, request);
}

PLUMB_ENTRY(Raccumulate_c, const void* source, MPI_Count source_count, MPI_Datatype source_type,
            int rank, MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_type,
            MPI_Op op, MPI_Win win, MPI_Request* request) {
  note_call_site();
  return general_accumulate(PLUMB_HOST(Raccumulate_c), source, source_count, source_type, rank,
                            displacement, target_count, target_type, op, win, request);
}

PLUMB_ENTRY(Rget_accumulate_c, const void* source, MPI_Count source_count, MPI_Datatype source_type,
            void* result, MPI_Count result_count, MPI_Datatype result_type, int rank,
            MPI_Aint displacement, MPI_Count target_count, MPI_Datatype target_type, MPI_Op op,
            MPI_Win win, MPI_Request* request) {
  note_call_site();
  return general_get_accumulate(PLUMB_HOST(Rget_accumulate_c), source, source_count, source_type,
                                result, result_count, result_type, rank, displacement, target_count,
                                target_type, op, win, request);
}

}  // namespace plumb::mpi

#endif
