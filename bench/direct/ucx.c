#include <stdlib.h>
#include <ucp/api/ucp.h>

#include "fabric.h"

static struct {
  ucp_context_h context;
  ucp_worker_h worker;
  ucp_ep_h endpoint;
  ucp_mem_h region;
  ucp_rkey_h key;
  uint64_t remote;
} ucx;

static const ucp_request_param_t kPlainRequest = {0};

void fabric_progress(void) { ucp_worker_progress(ucx.worker); }

static void await(ucs_status_ptr_t request, const char* call) {
  if (!UCS_PTR_IS_PTR(request)) {
    require(UCS_PTR_STATUS(request), call);
    return;
  }
  while (ucp_request_check_status(request) == UCS_INPROGRESS) fabric_progress();
  require(ucp_request_check_status(request), call);
  ucp_request_free(request);
}

static void connect_workers(const struct Trial* trial) {
  const ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                                 .features = UCP_FEATURE_RMA};
  const ucp_worker_params_t defaults = {0};
  require(ucp_init(&features, NULL, &ucx.context), "ucp_init");
  require(ucp_worker_create(ucx.context, &defaults, &ucx.worker), "ucp_worker_create");

  ucp_worker_attr_t worker = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
  require(ucp_worker_query(ucx.worker, &worker), "ucp_worker_query");
  ucp_address_t* theirs = exchange(trial, worker.address, worker.address_length);
  ucp_worker_release_address(ucx.worker, worker.address);
  const ucp_ep_params_t peer = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = theirs};
  require(ucp_ep_create(ucx.worker, &peer, &ucx.endpoint), "ucp_ep_create");
  free(theirs);
}

void fabric_open(struct Trial* trial) {
  connect_workers(trial);
  const ucp_mem_map_params_t range = {
      .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
      .address = trial->exposed,
      .length = trial->bytes};
  require(ucp_mem_map(ucx.context, &range, &ucx.region), "ucp_mem_map");
  void* key = NULL;
  size_t key_bytes = 0;
  require(ucp_rkey_pack(ucx.context, ucx.region, &key, &key_bytes), "ucp_rkey_pack");
  void* their_key = exchange(trial, key, key_bytes);
  ucp_rkey_buffer_release(key);
  require(ucp_ep_rkey_unpack(ucx.endpoint, their_key, &ucx.key), "ucp_ep_rkey_unpack");
  free(their_key);

  ucx.remote = (uintptr_t)trial->exposed;
  MPI_Bcast(&ucx.remote, 1, MPI_UINT64_T, kTarget, MPI_COMM_WORLD);
}

void fabric_close(void) {
  ucp_rkey_destroy(ucx.key);
  await(ucp_ep_close_nbx(ucx.endpoint, &kPlainRequest), "ucp_ep_close_nbx");
  serve_until_all_arrive();
  ucp_mem_unmap(ucx.context, ucx.region);
  ucp_worker_destroy(ucx.worker);
  ucp_cleanup(ucx.context);
}

void fabric_put(struct Trial* trial) {
  // A finished put is only local, so the flush follows it at once.
  ucs_status_ptr_t put =
      ucp_put_nbx(ucx.endpoint, trial->buffer, trial->bytes, ucx.remote, ucx.key, &kPlainRequest);
  await(ucp_ep_flush_nbx(ucx.endpoint, &kPlainRequest), "ucp_ep_flush_nbx");
  await(put, "ucp_put_nbx");
}

void fabric_get(struct Trial* trial) {
  await(ucp_get_nbx(ucx.endpoint, trial->buffer, trial->bytes, ucx.remote, ucx.key, &kPlainRequest),
        "ucp_get_nbx");
}
