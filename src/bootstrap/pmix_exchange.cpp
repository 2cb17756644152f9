#include <dlfcn.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <future>

#include "bootstrap/pmix_library.hpp"
#include "bootstrap/protocols.hpp"

namespace plumb::core {
namespace {

// The library stays loaded, for its thread's sake.
Result<PmixCalls> load_pmix() {
  // The bare name comes first: it finds the copy that a host MPI has loaded, if there is one.
  void* library = ::dlopen("libpmix.so.2", RTLD_NOW);
  if (library == nullptr) library = ::dlopen(PLUMB_PMIX_DIRECTORY "/libpmix.so.2", RTLD_NOW);
  if (const std::optional<PmixCalls> calls = find_pmix_calls(library)) return *calls;
  return fail(Code::unreachable,
              "the launcher speaks PMIx, whose library cannot be loaded ({}); add its folder to "
              "LD_LIBRARY_PATH, or start with plumbrun, MPICH's mpiexec or `srun --mpi=pmi2`",
              ::dlerror());
}

class PmixExchange final : public Exchange {
 public:
  explicit PmixExchange(const PmixCalls& calls) : pmix_(calls) {}

  int rank() const override { return static_cast<int>(self_.rank); }
  int size() const override { return size_; }

  Status start() {
    // PMIx's thread inherits this mask, and so takes none of the program's signals.
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    const pmix_status_t started = pmix_.init(&self_, nullptr, 0);
    ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
    PLUMB_TRY(check(started, "PMIx_Init"));

    PLUMB_LET(size, get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32));
    if (size->data.uint32 > INT_MAX || self_.rank >= size->data.uint32) {
      return fail(Code::protocol, "the launcher calls this rank {} of {}", self_.rank,
                  size->data.uint32);
    }
    size_ = static_cast<int>(size->data.uint32);
    return {};
  }

  Status gather(ConstBytes mine, const Wanted& wanted, const Take& take) override {
    const std::string key = fmt::format("plumb.{}", ++round_);
    // One byte more, because PMIx does not keep an empty object.
    std::string padded(mine.size() + 1, '\0');
    std::copy(mine.begin(), mine.end(), std::as_writable_bytes(std::span(padded)).begin());
    pmix_value_t value{};
    value.type = PMIX_BYTE_OBJECT;
    value.data.bo = {padded.data(), padded.size()};
    PLUMB_TRY(check(pmix_.put(PMIX_GLOBAL, key.c_str(), &value), "PMIx_Put"));
    PLUMB_TRY(check(pmix_.commit(), "PMIx_Commit"));
    PLUMB_TRY(fence());

    for (int peer = 0; peer < size_; ++peer) {
      if (!wanted(peer)) continue;
      PLUMB_LET(theirs, get(static_cast<pmix_rank_t>(peer), key.c_str(), PMIX_BYTE_OBJECT));
      const auto bytes = std::as_bytes(std::span(theirs->data.bo.bytes, theirs->data.bo.size));
      if (bytes.empty()) return fail(Code::protocol, "the launcher lost rank {}'s address", peer);
      take(peer, bytes.first(bytes.size() - 1));
    }
    return {};
  }

  Status finish() override { return check(pmix_.finalize(nullptr, 0), "PMIx_Finalize"); }

  void abort(int status) override { pmix_.abort(status, "plumb ends the job", nullptr, 0); }

 private:
  Status check(pmix_status_t status, std::string_view call) const {
    if (status == PMIX_SUCCESS) return {};
    return fail(Code::system, "{} failed with {}: the launcher or another rank may have ended",
                call, pmix_.error_string(status));
  }

  // Not every server honours PMIX_TIMEOUT in a fence, so the wait is bounded here.
  Status fence() {
    using Outcome = std::promise<pmix_status_t>;
    collect_.value.data.flag = true;
    auto outcome = std::make_unique<Outcome>();
    auto done = outcome->get_future();
    const auto on_done = [](pmix_status_t status, void* promise) {
      std::unique_ptr<Outcome>(static_cast<Outcome*>(promise))->set_value(status);
    };
    const pmix_status_t begun = pmix_.fence(nullptr, 0, &collect_, 1, on_done, outcome.get());
    if (begun == PMIX_OPERATION_SUCCEEDED) return {};
    PLUMB_TRY(check(begun, "PMIx_Fence"));
    [[maybe_unused]] const Outcome* const owned_by_callback = outcome.release();
    if (done.wait_for(start_up_limit()) != std::future_status::ready) {
      return start_up_timed_out("the other ranks");
    }
    return check(done.get(), "PMIx_Fence");
  }

  Result<PmixValue> get(pmix_rank_t rank, const char* key, pmix_data_type_t type) {
    pmix_proc_t owner = self_;
    owner.rank = rank;
    // Without a limit, a missing key is awaited for ever.
    pmix_info_t limit = pmix_option(PMIX_TIMEOUT, PMIX_INT);
    limit.value.data.integer =
        static_cast<int>(std::chrono::ceil<std::chrono::seconds>(start_up_limit()).count());
    pmix_value_t* found = nullptr;
    PLUMB_TRY(check(pmix_.get(&owner, key, &limit, 1, &found), fmt::format("PMIx_Get of {}", key)));
    PmixValue value(found);
    if (value == nullptr || value->type != type) {
      return fail(Code::protocol, "the launcher's value of {} has the wrong type", key);
    }
    return value;
  }

  // A key names one value for the whole job, and a process may connect again.
  inline static unsigned round_ = 0;

  PmixCalls pmix_;
  pmix_proc_t self_{};
  pmix_info_t collect_ = pmix_option(PMIX_COLLECT_DATA, PMIX_BOOL);  // Read until a fence ends.
  int size_ = 0;
};

}  // namespace

Result<std::unique_ptr<Exchange>> connect_by_pmix() {
  PLUMB_LET(calls, load_pmix());
  auto exchange = std::make_unique<PmixExchange>(calls);
  if (const Status started = exchange->start(); !started.ok()) {
    static_cast<void>(exchange->finish());  // Even a failed PMIx_Init counts as a reference.
    return started;
  }
  return exchange;
}

}  // namespace plumb::core
