#include "base/status.hpp"

#include <system_error>

namespace plumb::core {

Status::Status(Code code, std::string message) : failure_(new Failure{code, std::move(message)}) {}

[[gnu::noinline]] void Status::share(Failure* failure) noexcept { ++failure->owners; }

[[gnu::noinline]] void Status::release(Failure* failure) noexcept {
  if (--failure->owners == 0) delete failure;
}

Status Status::within(std::string_view context) const {
  return ok() ? Status() : fail(code(), "{}: {}", context, message());
}

Status system_failure(std::string_view what, int error) {
  const std::string reason = std::generic_category().message(error);
  if (error == EMFILE || error == ENFILE) {
    return fail(Code::limit, "{}: {}; close some files or raise `ulimit -n`", what, reason);
  }
  if (error == ENOMEM || error == ENOSPC) {
    return fail(Code::no_memory,
                "{}: {}; free some windows, or raise `ulimit -v` or vm.max_map_count", what,
                reason);
  }
  return fail(Code::system, "{}: {}", what, reason);
}

}  // namespace plumb::core
