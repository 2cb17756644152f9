#include "kernels/operations.hpp"
#include "kernels/reduce.hpp"

namespace plumb::core {
namespace {

template <class T, Op kOp>
void update_one(void* target, const void* operand, void* fetched) {
  auto* cell = static_cast<T*>(target);
  const T old = load_element(cell);
  if constexpr (kOp != Op::no_op) {
    store_element(cell, combine<kOp>(old, load_element(static_cast<const T*>(operand))));
  }
  if (fetched != nullptr) store_element(static_cast<T*>(fetched), old);
}

struct ChooseUpdate {
  template <class T, Op kOp>
  constexpr UpdateKernel operator()() const {
    return update_one<T, kOp>;
  }
};

}  // namespace

constinit const KernelTable<UpdateKernel> kUpdateKernels =
    kernel_table<UpdateKernel, ChooseUpdate>();

}  // namespace plumb::core
