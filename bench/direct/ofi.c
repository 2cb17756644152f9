#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <stdlib.h>

#include "fabric.h"

static struct {
  struct fi_info* info;
  struct fid_fabric* fabric;
  struct fid_domain* domain;
  struct fid_av* addresses;
  struct fid_cq* completions;
  struct fid_ep* endpoint;
  struct fid_mr* region;
  fi_addr_t peer;
  struct fi_rma_iov remote;
  bool completed;
} ofi;

static void open_endpoint(void) {
  struct fi_info* hints = fi_allocinfo();
  hints->caps = FI_MSG | FI_RMA;
  hints->ep_attr->type = FI_EP_RDM;
  hints->domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
  require(fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &ofi.info), "fi_getinfo");
  fi_freeinfo(hints);

  struct fi_av_attr table = {.type = FI_AV_TABLE};
  struct fi_cq_attr queue = {.format = FI_CQ_FORMAT_CONTEXT};
  require(fi_fabric(ofi.info->fabric_attr, &ofi.fabric, NULL), "fi_fabric");
  require(fi_domain(ofi.fabric, ofi.info, &ofi.domain, NULL), "fi_domain");
  require(fi_av_open(ofi.domain, &table, &ofi.addresses, NULL), "fi_av_open");
  require(fi_cq_open(ofi.domain, &queue, &ofi.completions, NULL), "fi_cq_open");
  require(fi_endpoint(ofi.domain, ofi.info, &ofi.endpoint, NULL), "fi_endpoint");
  require(fi_ep_bind(ofi.endpoint, &ofi.addresses->fid, 0), "fi_ep_bind");
  require(fi_ep_bind(ofi.endpoint, &ofi.completions->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
  require(fi_enable(ofi.endpoint), "fi_enable");
}

void fabric_open(struct Trial* trial) {
  open_endpoint();
  char name[256];
  size_t length = sizeof name;
  require(fi_getname(&ofi.endpoint->fid, name, &length), "fi_getname");
  void* their_name = exchange(trial, name, length);
  require(fi_av_insert(ofi.addresses, their_name, 1, &ofi.peer, 0, NULL) - 1, "fi_av_insert");
  free(their_name);

  require(fi_mr_reg(ofi.domain, trial->exposed, trial->bytes, FI_REMOTE_READ | FI_REMOTE_WRITE, 0,
                    1, 0, &ofi.region, NULL),
          "fi_mr_reg");
  const bool by_address = (ofi.info->domain_attr->mr_mode & FI_MR_VIRT_ADDR) != 0;
  const struct fi_rma_iov mine = {by_address ? (uintptr_t)trial->exposed : 0, trial->bytes,
                                  fi_mr_key(ofi.region)};
  struct fi_rma_iov* theirs = exchange(trial, &mine, sizeof mine);
  ofi.remote = *theirs;
  free(theirs);
}

void fabric_close(void) {
  serve_until_all_arrive();
  struct fid* const owned[] = {&ofi.endpoint->fid,  &ofi.region->fid, &ofi.completions->fid,
                               &ofi.addresses->fid, &ofi.domain->fid, &ofi.fabric->fid};
  for (size_t i = 0; i < sizeof owned / sizeof owned[0]; ++i) fi_close(owned[i]);
  fi_freeinfo(ofi.info);
}

void fabric_progress(void) {
  struct fi_cq_entry entry;
  const ssize_t found = fi_cq_read(ofi.completions, &entry, 1);
  if (found == -FI_EAGAIN) return;
  require(found, "fi_cq_read");
  ofi.completed = true;
}

static void transfer(struct Trial* trial, bool write) {
  const struct iovec local = {trial->buffer, trial->bytes};
  const struct fi_msg_rma message = {.msg_iov = &local,
                                     .iov_count = 1,
                                     .addr = ofi.peer,
                                     .rma_iov = &ofi.remote,
                                     .rma_iov_count = 1};
  ofi.completed = false;
  for (;;) {
    const ssize_t status =
        write ? fi_writemsg(ofi.endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE)
              : fi_readmsg(ofi.endpoint, &message, FI_COMPLETION);
    if (status != -FI_EAGAIN) {
      require(status, write ? "fi_writemsg" : "fi_readmsg");
      break;
    }
    fabric_progress();
  }
  while (!ofi.completed) fabric_progress();
}

void fabric_put(struct Trial* trial) { transfer(trial, true); }
void fabric_get(struct Trial* trial) { transfer(trial, false); }
