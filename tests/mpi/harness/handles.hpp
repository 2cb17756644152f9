#pragma once

#include <mpi.h>

#include <map>
#include <string>
#include <utility>

namespace mpitest {

using Hints = std::map<std::string, std::string>;

// An info object; MPI_INFO_NULL if there are no hints.
class Info {
 public:
  explicit Info(const Hints& hints);
  Info(const Info&) = delete;
  Info& operator=(const Info&) = delete;
  ~Info();
  MPI_Info handle() const { return info_; }

 private:
  MPI_Info info_ = MPI_INFO_NULL;
};

Hints hints_of(MPI_Win window);

// A committed derived datatype: Type pairs(MPI_Type_contiguous, 2, MPI_INT).
class Type {
 public:
  template <class Constructor, class... Arguments>
  explicit Type(Constructor construct, Arguments... arguments) {
    construct(arguments..., &type_);
    MPI_Type_commit(&type_);
  }
  Type(Type&& other) noexcept : type_(std::exchange(other.type_, MPI_DATATYPE_NULL)) {}
  Type& operator=(Type&& other) noexcept {
    std::swap(type_, other.type_);
    return *this;
  }
  ~Type() {
    if (type_ != MPI_DATATYPE_NULL) MPI_Type_free(&type_);
  }
  MPI_Datatype handle() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

inline MPI_Aint address_of(const void* location) {
  MPI_Aint address = 0;
  MPI_Get_address(location, &address);
  return address;
}

}  // namespace mpitest
