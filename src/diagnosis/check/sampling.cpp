#include "diagnosis/check/sampling.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <ctime>

#include "diagnosis/check/reporter.hpp"

namespace plumb::core::race {

namespace {

Time processor_time() {
  timespec used{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return Time{used.tv_sec} * std::nano::den + used.tv_nsec;
}

}  // namespace

Time clock_time() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

bool read_memory(std::uintptr_t address, Bytes copy) {
  const iovec to{copy.data(), copy.size()};
  const iovec from{pointer_to(address), copy.size()};
  const ssize_t count = ::process_vm_readv(::getpid(), &to, 1, &from, 1, 0);
  if (count < 0 && errno != EFAULT) {
    notice(
        "the kernel refuses process_vm_readv, so the checker compares no contents and misses most "
        "stores; allow that call in the container's seccomp profile");
  }
  return count == std::ssize(copy);
}

Budget::Charge::Charge(Budget& budget)
    : budget_(budget.is_paused_ ? nullptr : &budget),
      start_(budget.is_paused_ ? 0 : processor_time()) {}

Budget::Charge::~Charge() {
  if (budget_ != nullptr) budget_->balance_ -= processor_time() - start_;
}

bool Budget::allows(Time now) {
  if (now - last_ >= kShare) {
    balance_ = std::min(kAllowance, balance_ + (now - last_) / kShare);
    last_ = now;
  }
  const bool was_paused = is_paused_;
  is_paused_ = balance_ < (is_paused_ ? kToResume : 0);
  if (is_paused_ && !was_paused) {
    notice("the checker now only samples loads and stores, to keep the program's pace");
  }
  return !is_paused_;
}

}  // namespace plumb::core::race
