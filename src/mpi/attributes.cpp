#include "mpi/attributes.hpp"

#include "base/bytes.hpp"
#include "mpi/adapter.hpp"

namespace plumb::mpi {

std::optional<AttributeValue> predefined_attribute(MPI_Win handle, int keyval) {
  WindowRecord* window = adapter.windows.record(handle);
  if (window == nullptr) return std::nullopt;
  switch (keyval) {
    case MPI_WIN_BASE:
      return {{window->base, static_cast<MPI_Aint>(core::address_of(window->base))}};
    case MPI_WIN_SIZE:
      return {{&window->size, window->size}};
    case MPI_WIN_DISP_UNIT:
      return {{&window->displacement_unit, window->displacement_unit}};
    case MPI_WIN_CREATE_FLAVOR:
      return {{&window->flavor, window->flavor}};
    case MPI_WIN_MODEL:
      return {{&window->model, window->model}};
    default:
      return std::nullopt;
  }
}

void note_keyval(MPI_Win handle, int keyval, bool present) {
  WindowRecord* window = adapter.windows.record(handle);
  if (window == nullptr) return;
  const auto keyvals = window->keyvals.lock();
  std::erase(*keyvals, keyval);
  if (present) keyvals->push_back(keyval);
}

int delete_attribute(MPI_Win handle, int keyval) {
  const int code = PLUMB_HOST(Win_delete_attr)(handle, keyval);
  if (code == MPI_SUCCESS) note_keyval(handle, keyval, false);
  return code;
}

int delete_attributes(MPI_Win handle, WindowRecord& window) {
  const auto newest = [&window] {
    const auto keyvals = window.keyvals.lock();
    return keyvals->empty() ? std::nullopt : std::optional(keyvals->back());
  };
  while (const std::optional<int> keyval = newest()) {
    if (const int code = delete_attribute(handle, *keyval); code != MPI_SUCCESS) return code;
  }
  return MPI_SUCCESS;
}

}  // namespace plumb::mpi
