#include "api/boundary.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <optional>

#include "api/handles.hpp"

namespace plumb::core::api {
namespace {

plumb_status public_code(Code code) {
  switch (code) {
    case Code::ok:
      return PLUMB_OK;
    case Code::argument:
    case Code::buffer:
    case Code::base:
    case Code::displacement:
      return PLUMB_ERR_ARGUMENT;
    case Code::handle:
      return PLUMB_ERR_HANDLE;
    case Code::rank:
      return PLUMB_ERR_RANK;
    case Code::count:
    case Code::size:
      return PLUMB_ERR_SIZE;
    case Code::type:
    case Code::op:
      return PLUMB_ERR_TYPE;
    case Code::setting:
      return PLUMB_ERR_SETTING;
    case Code::alignment:
      return PLUMB_ERR_ALIGNMENT;
    case Code::range:
      return PLUMB_ERR_RANGE;
    case Code::sync:
      return PLUMB_ERR_SYNC;
    case Code::attach:
      return PLUMB_ERR_ATTACH;
    case Code::flavor:
      return PLUMB_ERR_FLAVOR;
    case Code::no_memory:
      return PLUMB_ERR_NO_MEMORY;
    case Code::limit:
      return PLUMB_ERR_LIMIT;
    case Code::unreachable:
      return PLUMB_ERR_UNREACHABLE;
    case Code::peer_failed:
    case Code::protocol:
      return PLUMB_ERR_PEER;
    case Code::system:
      break;
  }
  return PLUMB_ERR_SYSTEM;
}

// Holds each thread's message. A thread_local string would be destroyed before the program's exit
// handlers and static destructors, which may still call plumb.
std::optional<pthread_key_t> message_key() {
  static const auto key = []() -> std::optional<pthread_key_t> {
    pthread_key_t made{};
    if (pthread_key_create(&made, std::free) != 0) return std::nullopt;
    return made;
  }();
  return key;
}

}  // namespace

plumb_status record_failure(const char* call, plumb_status code,
                            std::string_view message) noexcept {
  const auto key = message_key();
  if (!key) return code;
  char* text = nullptr;
  if (asprintf(&text, "%s: %.*s", call, static_cast<int>(message.size()), message.data()) < 0) {
    text = nullptr;
  }
  void* previous = pthread_getspecific(*key);
  std::free(pthread_setspecific(*key, text) == 0 ? previous : text);
  return code;
}

plumb_status record_failure(const char* call, const Status& failure) noexcept {
  const plumb_status code = public_code(failure.code());
  try {
    if (const Window* window = window_table.find(call_window)) {
      return record_failure(call, code, WindowHints::with_name(window->hints(), failure.message()));
    }
  } catch (const std::bad_alloc&) {
    // The message is worth more than the name.
  }
  return record_failure(call, code, failure.message());
}

}  // namespace plumb::core::api

const char* plumb_last_error() {
  const auto key = plumb::core::api::message_key();
  const void* text = key ? pthread_getspecific(*key) : nullptr;
  return text != nullptr ? static_cast<const char*>(text) : "";
}

const char* plumb_version() { return PLUMB_API_VERSION; }
