#include "transports/tcp/private_descriptor.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <unordered_set>

namespace plumb::core::tcp {
namespace {

class ForkRegistry {
 public:
  // Never destroyed: descriptors end in exit handlers too.
  static ForkRegistry& instance() {
    static auto* const registry = new ForkRegistry;
    return *registry;
  }

  void add(int fd) {
    const std::lock_guard guard(mutex_);
    descriptors_.insert(fd);
  }
  void remove(int fd) {
    const std::lock_guard guard(mutex_);
    descriptors_.erase(fd);
  }

 private:
  ForkRegistry() {
    ::pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                     [] { instance().disown_in_child(); });
  }

  // The numbers stay taken, by something inert, since the child's copies of their owners remain.
  void disown_in_child() {
    const Descriptor inert(::open("/", O_PATH | O_CLOEXEC));
    for (const int fd : descriptors_) {
      if (::dup3(inert.get(), fd, O_CLOEXEC) < 0) ::close(fd);
    }
    descriptors_.clear();
    mutex_.unlock();
  }

  std::mutex mutex_;
  std::unordered_set<int> descriptors_;
};

}  // namespace

PrivateDescriptor::~PrivateDescriptor() {
  if (owned_) ForkRegistry::instance().remove(get());
}

Result<PrivateDescriptor> PrivateDescriptor::from(int returned, std::string_view call) {
  PLUMB_LET(owned, Descriptor::from(returned, call));
  PrivateDescriptor result;
  result.owned_ = std::move(owned);
  ForkRegistry::instance().add(result.get());
  return result;
}

}  // namespace plumb::core::tcp
