#include "harness/handles.hpp"

#include <array>

namespace mpitest {

Info::Info(const Hints& hints) {
  if (!hints.empty()) MPI_Info_create(&info_);
  for (const auto& [key, value] : hints) MPI_Info_set(info_, key.c_str(), value.c_str());
}

Info::~Info() {
  if (info_ != MPI_INFO_NULL) MPI_Info_free(&info_);
}

Hints hints_of(MPI_Win window) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Win_get_info(window, &info);
  int keys = 0;
  MPI_Info_get_nkeys(info, &keys);
  Hints hints;
  for (int index = 0; index < keys; ++index) {
    std::array<char, MPI_MAX_INFO_KEY + 1> key{};
    std::array<char, MPI_MAX_INFO_VAL + 1> value{};
    int found = 0;
    MPI_Info_get_nthkey(info, index, key.data());
    MPI_Info_get(info, key.data(), MPI_MAX_INFO_VAL, value.data(), &found);
    hints[key.data()] = value.data();
  }
  MPI_Info_free(&info);
  return hints;
}

}  // namespace mpitest
