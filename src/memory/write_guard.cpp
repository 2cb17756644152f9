#include "memory/write_guard.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace plumb::core {
namespace {

// UFFD_USER_MODE_ONLY and UFFD_FEATURE_WP_HUGETLBFS_SHMEM, which older headers lack.
constexpr int kUserFaultsOnly = 1;
constexpr std::uint64_t kProtectsSharedMemory = 1U << 12;

// Not through ioctl(), which a tool may have wrapped in code that writes to the heap.
template <class Argument>
bool control_faults(const Descriptor& faults, unsigned long request, Argument argument) {
  return ::syscall(SYS_ioctl, faults.get(), request, &argument) == 0;
}

uffdio_range fault_range(AddressRange pages) { return {pages.first, pages.bytes()}; }

}  // namespace

bool WriteGuard::open() {
  if (faults_) return true;
  // With the privilege for the first kind, system calls wait too. Under the second they fail.
  long fd = ::syscall(SYS_userfaultfd, O_CLOEXEC);
  if (fd < 0) fd = ::syscall(SYS_userfaultfd, O_CLOEXEC | kUserFaultsOnly);
  Result<Descriptor> made = Descriptor::from(static_cast<int>(fd), "userfaultfd");
  const uffdio_api wanted{UFFD_API, UFFD_FEATURE_PAGEFAULT_FLAG_WP | kProtectsSharedMemory, 0};
  if (!made.ok() || !control_faults(*made, UFFDIO_API, wanted)) return false;
  faults_ = std::move(*made);
  return true;
}

bool WriteGuard::enrol(AddressRange pages) const {
  return control_faults(faults_, UFFDIO_REGISTER,
                        uffdio_register{fault_range(pages), UFFDIO_REGISTER_MODE_WP, 0});
}

bool WriteGuard::protect(AddressRange pages) const {
  return control_faults(faults_, UFFDIO_WRITEPROTECT,
                        uffdio_writeprotect{fault_range(pages), UFFDIO_WRITEPROTECT_MODE_WP});
}

void WriteGuard::wake(AddressRange pages) const {
  control_faults(faults_, UFFDIO_WAKE, fault_range(pages));
}

void WriteGuard::withdraw(AddressRange pages) const {
  control_faults(faults_, UFFDIO_WRITEPROTECT, uffdio_writeprotect{fault_range(pages), 0});
  control_faults(faults_, UFFDIO_UNREGISTER, fault_range(pages));
  wake(pages);
}

}  // namespace plumb::core
