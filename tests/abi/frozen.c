// A client of the first release. Add to it, but change nothing: a line that stops compiling or
// working would break someone's program.

#include <plumb/plumb.h>
#include <stddef.h>

// A declaration that differs from the header's is an error.
const char* plumb_last_error(void);
const char* plumb_version(void);
plumb_status plumb_init(plumb_team*);
plumb_status plumb_finalize(void);
void plumb_abort(int);
plumb_status plumb_team_create(int, int, plumb_all_gather_fn, void*, plumb_team*);
plumb_status plumb_team_split(plumb_team, int, int, plumb_team*);
plumb_status plumb_team_free(plumb_team*);
int plumb_team_rank(plumb_team);
int plumb_team_size(plumb_team);
plumb_status plumb_team_transports(plumb_team, int, char*, int64_t);
plumb_status plumb_barrier(plumb_team);
plumb_status plumb_broadcast(plumb_team, int, void*, int64_t);
plumb_status plumb_all_gather(plumb_team, const void*, void*, int64_t);
plumb_status plumb_all_reduce(plumb_team, void*, int64_t, plumb_type, plumb_op);
plumb_status plumb_alloc(int64_t, int64_t, const char*, void**);
plumb_status plumb_free(void*);
plumb_status plumb_window_allocate(plumb_team, int64_t, int64_t, const char*, void**,
                                   plumb_window*);
plumb_status plumb_window_allocate_shared(plumb_team, int64_t, int64_t, const char*, void**,
                                          plumb_window*);
plumb_status plumb_window_create(plumb_team, void*, int64_t, const char*, plumb_window*);
plumb_status plumb_window_create_dynamic(plumb_team, const char*, plumb_window*);
plumb_status plumb_window_free(plumb_window*);
plumb_status plumb_window_attach(plumb_window, void*, int64_t);
plumb_status plumb_window_detach(plumb_window, const void*);
plumb_status plumb_window_segment(plumb_window, int, void**, int64_t*);
plumb_status plumb_window_get_info(plumb_window, const char*, char*, int64_t);
plumb_status plumb_window_set_info(plumb_window, const char*);
plumb_status plumb_put(plumb_window, int, int64_t, const void*, int64_t);
plumb_status plumb_get(plumb_window, int, int64_t, void*, int64_t);
plumb_status plumb_accumulate(plumb_window, int, int64_t, const void*, int64_t, plumb_type,
                              plumb_op);
plumb_status plumb_get_accumulate(plumb_window, int, int64_t, const void*, void*, int64_t,
                                  plumb_type, plumb_op);
plumb_status plumb_fetch_and_op(plumb_window, int, int64_t, const void*, void*, plumb_type,
                                plumb_op);
plumb_status plumb_compare_and_swap(plumb_window, int, int64_t, const void*, const void*, void*,
                                    plumb_type);
plumb_layout plumb_contiguous(int64_t, plumb_type);
plumb_status plumb_layout_strided(plumb_layout, int64_t, int64_t, plumb_layout*);
plumb_status plumb_layout_indexed(plumb_type, int64_t, const int64_t*, const int64_t*,
                                  plumb_layout*);
plumb_status plumb_layout_free(plumb_layout*);
plumb_status plumb_put_layout(plumb_window, int, int64_t, plumb_layout, const void*, plumb_layout,
                              plumb_request*);
plumb_status plumb_get_layout(plumb_window, int, int64_t, plumb_layout, void*, plumb_layout,
                              plumb_request*);
plumb_status plumb_accumulate_layout(plumb_window, int, int64_t, plumb_layout, const void*,
                                     plumb_layout, plumb_op, plumb_request*);
plumb_status plumb_get_accumulate_layout(plumb_window, int, int64_t, plumb_layout, const void*,
                                         plumb_layout, void*, plumb_layout, plumb_op,
                                         plumb_request*);
plumb_status plumb_request_wait(plumb_request*);
plumb_status plumb_request_test(plumb_request*, bool*);
plumb_status plumb_fence(plumb_window, int);
plumb_status plumb_lock(plumb_window, int, plumb_lock_kind, int);
plumb_status plumb_unlock(plumb_window, int);
plumb_status plumb_lock_all(plumb_window, int);
plumb_status plumb_unlock_all(plumb_window);
plumb_status plumb_flush(plumb_window, int);
plumb_status plumb_flush_all(plumb_window);
plumb_status plumb_flush_local(plumb_window, int);
plumb_status plumb_flush_local_all(plumb_window);
plumb_status plumb_sync(plumb_window);
plumb_status plumb_post(plumb_window, const int*, int, int);
plumb_status plumb_wait(plumb_window);
plumb_status plumb_test(plumb_window, bool*);
plumb_status plumb_start(plumb_window, const int*, int, int);
plumb_status plumb_complete(plumb_window);

_Static_assert(PLUMB_OK == 0 && PLUMB_ERR_ARGUMENT == 1 && PLUMB_ERR_HANDLE == 2 &&
                   PLUMB_ERR_RANK == 3 && PLUMB_ERR_SIZE == 4 && PLUMB_ERR_TYPE == 5 &&
                   PLUMB_ERR_SETTING == 6 && PLUMB_ERR_ALIGNMENT == 7 && PLUMB_ERR_RANGE == 8 &&
                   PLUMB_ERR_SYNC == 9 && PLUMB_ERR_ATTACH == 10 && PLUMB_ERR_FLAVOR == 11 &&
                   PLUMB_ERR_NO_MEMORY == 12 && PLUMB_ERR_LIMIT == 13 &&
                   PLUMB_ERR_UNREACHABLE == 14 && PLUMB_ERR_PEER == 15 && PLUMB_ERR_SYSTEM == 16,
               "the codes");
_Static_assert(PLUMB_BYTE == 0x100 && PLUMB_BOOL == 0x101 && PLUMB_INT8 == 0x102 &&
                   PLUMB_INT16 == 0x103 && PLUMB_INT32 == 0x104 && PLUMB_INT64 == 0x105 &&
                   PLUMB_UINT8 == 0x106 && PLUMB_UINT16 == 0x107 && PLUMB_UINT32 == 0x108 &&
                   PLUMB_UINT64 == 0x109 && PLUMB_FLOAT == 0x10a && PLUMB_DOUBLE == 0x10b &&
                   PLUMB_LONG_DOUBLE == 0x10c && PLUMB_FLOAT_COMPLEX == 0x10d &&
                   PLUMB_DOUBLE_COMPLEX == 0x10e && PLUMB_LONG_DOUBLE_COMPLEX == 0x10f &&
                   PLUMB_FLOAT_INT == 0x110 && PLUMB_DOUBLE_INT == 0x111 &&
                   PLUMB_LONG_INT == 0x112 && PLUMB_INT_INT == 0x113 && PLUMB_SHORT_INT == 0x114 &&
                   PLUMB_LONG_DOUBLE_INT == 0x115,
               "the types");
_Static_assert(PLUMB_NO_OP == 0x200 && PLUMB_REPLACE == 0x201 && PLUMB_SUM == 0x202 &&
                   PLUMB_PROD == 0x203 && PLUMB_MIN == 0x204 && PLUMB_MAX == 0x205 &&
                   PLUMB_LAND == 0x206 && PLUMB_LOR == 0x207 && PLUMB_LXOR == 0x208 &&
                   PLUMB_BAND == 0x209 && PLUMB_BOR == 0x20a && PLUMB_BXOR == 0x20b &&
                   PLUMB_MINLOC == 0x20c && PLUMB_MAXLOC == 0x20d,
               "the operations");
_Static_assert(PLUMB_SHARED == 0x300 && PLUMB_EXCLUSIVE == 0x301 && PLUMB_NO_CHECK == 1 &&
                   PLUMB_NO_STORE == 2 && PLUMB_NO_PUT == 4 && PLUMB_NO_PRECEDE == 8 &&
                   PLUMB_NO_SUCCEED == 16,
               "the locks and assertions");
_Static_assert(sizeof(plumb_team) == 8 && sizeof(plumb_window) == 8 && sizeof(plumb_layout) == 16 &&
                   sizeof(plumb_request) == 24 && sizeof(plumb_status) == 4,
               "what is passed by value");
_Static_assert(_Generic((plumb_all_gather_fn)NULL, int (*)(const void*, void*, int64_t, void*) : 1,
                        default : 0),
               "the callback");

int main(void) {
  plumb_team world = {0};
  plumb_window window = {0};
  plumb_request request = {0};
  const plumb_layout one = plumb_contiguous(1, PLUMB_INT32);
  const int32_t step = 3;
  int32_t total = 0;
  const bool failed =
      plumb_init(&world) || plumb_window_allocate(world, 8, 256, "same_size=true", NULL, &window) ||
      plumb_lock_all(window, 0) ||
      plumb_accumulate(window, 0, 4, &step, 1, PLUMB_INT32, PLUMB_SUM) || plumb_flush(window, 0) ||
      plumb_barrier(world) || plumb_get_layout(window, 0, 4, one, &total, one, &request) ||
      plumb_request_wait(&request) || plumb_put(window, 0, 8, &step, 1) != PLUMB_ERR_RANGE ||
      plumb_unlock_all(window) || total != step * plumb_team_size(world) ||
      plumb_version()[0] == '\0' || plumb_window_free(&window) || plumb_finalize();
  return failed;
}
