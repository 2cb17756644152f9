#include "transports/plugin/quiet_environment.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>

namespace plumb::core {
namespace {

struct HookSwitch {
  const char* library;
  const char* variable;
  const char* off;
};

constexpr std::array kHookSwitches{
    HookSwitch{"libinfinipath.so.4", "IPATH_NO_BACKTRACE", "1"},
    HookSwitch{"libfabric.so.1", "FI_MR_CACHE_MONITOR", "disabled"},
    HookSwitch{"libucm.so.0", "UCX_MEM_EVENTS", "n"},
    HookSwitch{"libucs.so.0", "UCX_HANDLE_ERRORS", "none"},
    HookSwitch{"libucs.so.0", "UCX_DEBUG_SIGNO", "0"},
};

bool is_loaded(const char* library) {
  void* handle = ::dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (handle != nullptr) ::dlclose(handle);
  return handle != nullptr;
}

}  // namespace

QuietEnvironment::QuietEnvironment() {
  for (const HookSwitch& hook : kHookSwitches) {
    if (std::getenv(hook.variable) != nullptr || is_loaded(hook.library)) continue;
    if (::setenv(hook.variable, hook.off, /*replace=*/0) == 0) added_.push_back(hook.variable);
  }
}

QuietEnvironment::~QuietEnvironment() {
  for (const char* variable : added_) ::unsetenv(variable);
}

}  // namespace plumb::core
