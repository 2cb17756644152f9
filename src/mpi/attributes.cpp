#include "mpi/attributes.hpp"

#include <cstring>
#include <optional>

#include "base/bytes.hpp"

// The host stores the program's attributes on the stand-in. The adapter answers for the predefined
// ones, and notes the keys of the others, since a pooled stand-in is never freed.

namespace plumb::mpi {
namespace {

// A predefined attribute as each language gets it.
struct AttributeValue {
  void* in_c;
  MPI_Aint in_fortran;
};

std::optional<AttributeValue> predefined_attribute(MPI_Win handle, int keyval) {
  ServedWindow* window = find_served(handle);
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
  ServedWindow* window = find_served(handle);
  if (window == nullptr) return;
  const std::lock_guard lock(window->keyvals_mutex);
  std::erase(window->keyvals, keyval);
  if (present) window->keyvals.push_back(keyval);
}

std::optional<int> newest_keyval(ServedWindow& window) {
  const std::lock_guard lock(window.keyvals_mutex);
  return window.keyvals.empty() ? std::nullopt : std::optional(window.keyvals.back());
}

int delete_attribute(MPI_Win handle, int keyval) {
  const int code = PLUMB_HOST(Win_delete_attr)(handle, keyval);
  if (code == MPI_SUCCESS) note_keyval(handle, keyval, false);
  return code;
}

#ifdef OPEN_MPI
constexpr int kFortranKeyOffset = 0;
MPI_Win window_from_fortran(MPI_Fint handle) { return PLUMB_HOST(Win_f2c)(handle); }
#else
// MPICH's Fortran keys for the predefined attributes follow its C keys.
constexpr int kFortranKeyOffset = 1;
MPI_Win window_from_fortran(MPI_Fint handle) { return MPI_Win_f2c(handle); }
#endif

}  // namespace

int delete_attributes(MPI_Win handle, ServedWindow& window) {
  while (const std::optional<int> keyval = newest_keyval(window)) {
    if (const int code = delete_attribute(handle, *keyval); code != MPI_SUCCESS) return code;
  }
  return MPI_SUCCESS;
}

PLUMB_ENTRY(Win_get_attr, MPI_Win win, int keyval, void* value, int* flag) {
  const int code = PLUMB_HOST(Win_get_attr)(win, keyval, value, flag);
  if (code != MPI_SUCCESS) return code;
  if (const auto own = predefined_attribute(win, keyval)) {
    std::memcpy(value, static_cast<const void*>(&own->in_c), sizeof own->in_c);
  }
  return MPI_SUCCESS;
}

PLUMB_ENTRY(Win_set_attr, MPI_Win win, int keyval, void* value) {
  const int code = PLUMB_HOST(Win_set_attr)(win, keyval, value);
  if (code == MPI_SUCCESS) note_keyval(win, keyval, true);
  return code;
}

PLUMB_ENTRY(Win_delete_attr, MPI_Win win, int keyval) { return delete_attribute(win, keyval); }

// Fortran's attributes are integers, so these two calls bypass the C interface on both hosts. The
// three bindings pass the same arguments, except that mpi_f08 may leave `error` out.

extern "C" [[gnu::visibility("default")]] void pmpi_win_get_attr_(const MPI_Fint* win,
                                                                  const MPI_Fint* keyval,
                                                                  MPI_Aint* value, MPI_Fint* flag,
                                                                  MPI_Fint* error) {
  static const auto kHost =
      std::bit_cast<decltype(&pmpi_win_get_attr_)>(host_fortran_function("pmpi_win_get_attr_"));
  MPI_Fint code = MPI_SUCCESS;
  kHost(win, keyval, value, flag, &code);
  if (error != nullptr) *error = code;
  if (code != MPI_SUCCESS) return;
  const auto own = predefined_attribute(window_from_fortran(*win), *keyval - kFortranKeyOffset);
  if (own) *value = own->in_fortran;
}

extern "C" [[gnu::visibility("default")]] void pmpi_win_set_attr_(const MPI_Fint* win,
                                                                  const MPI_Fint* keyval,
                                                                  const MPI_Aint* value,
                                                                  MPI_Fint* error) {
  static const auto kHost =
      std::bit_cast<decltype(&pmpi_win_set_attr_)>(host_fortran_function("pmpi_win_set_attr_"));
  MPI_Fint code = MPI_SUCCESS;
  kHost(win, keyval, value, &code);
  if (error != nullptr) *error = code;
  if (code == MPI_SUCCESS) note_keyval(window_from_fortran(*win), *keyval, true);
}

#define PLUMB_FORTRAN_NAME(name, function) \
  extern "C" [[gnu::visibility("default"), gnu::alias(#function)]] decltype(function) name

// What compilers make of the name in mpif.h and mpi, and then the specific names of mpi_f08.
#define PLUMB_FORTRAN_NAMES(lower, upper)                   \
  PLUMB_FORTRAN_NAME(mpi_##lower, pmpi_##lower##_);         \
  PLUMB_FORTRAN_NAME(mpi_##lower##_, pmpi_##lower##_);      \
  PLUMB_FORTRAN_NAME(mpi_##lower##__, pmpi_##lower##_);     \
  PLUMB_FORTRAN_NAME(MPI_##upper, pmpi_##lower##_);         \
  PLUMB_FORTRAN_NAME(pmpi_##lower, pmpi_##lower##_);        \
  PLUMB_FORTRAN_NAME(pmpi_##lower##__, pmpi_##lower##_);    \
  PLUMB_FORTRAN_NAME(PMPI_##upper, pmpi_##lower##_);        \
  PLUMB_FORTRAN_NAME(mpi_##lower##_f08_, pmpi_##lower##_);  \
  PLUMB_FORTRAN_NAME(pmpi_##lower##_f08_, pmpi_##lower##_); \
  PLUMB_FORTRAN_NAME(pmpir_##lower##_f08_, pmpi_##lower##_)

PLUMB_FORTRAN_NAMES(win_get_attr, WIN_GET_ATTR);
PLUMB_FORTRAN_NAMES(win_set_attr, WIN_SET_ATTR);

}  // namespace plumb::mpi
