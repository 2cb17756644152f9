#include <gtest/gtest.h>

#include <thread>

#include "mpi/host_allocations.hpp"
#include "mpi/ops.hpp"
#include "mpi/windows.hpp"

namespace plumb::mpi {
namespace {

std::unique_ptr<WindowRecord> record_of_size(MPI_Aint size) {
  auto record = std::make_unique<WindowRecord>();
  record->size = size;
  return record;
}

TEST(WindowTable, KeepsMoreWindowsThanItsCacheHolds) {
  constexpr int kWindows = 5000;
  const auto table = std::make_unique<WindowTable>();
  for (int handle = 1; handle <= kWindows; ++handle) table->add(handle, record_of_size(handle));
  for (int handle = 1; handle <= kWindows; ++handle) ASSERT_EQ(table->record(handle)->size, handle);

  EXPECT_EQ(table->remove(17)->size, 17);
  EXPECT_EQ(table->record(17), nullptr);
  EXPECT_EQ(table->remove_all().size(), kWindows - 1);
  EXPECT_EQ(table->record(18), nullptr);
}

TEST(OpTable, CachesAPredefinedOperationAndRefusesAnother) {
  const auto table = std::make_unique<OpTable>();
  EXPECT_EQ(table->cached(MPI_BXOR), nullptr);
  EXPECT_EQ(*table->find(MPI_BXOR), core::Op::bxor);
  EXPECT_EQ(*table->cached(MPI_BXOR), core::Op::bxor);
  EXPECT_EQ(table->find(MPI_OP_NULL).status().code(), Code::op);
}

TEST(HostAllocations, GivesEachUpOnce) {
  HostAllocations allocations;
  int memory = 0;
  EXPECT_FALSE(allocations.remove(&memory));
  allocations.add(&memory);
  EXPECT_TRUE(allocations.remove(&memory));
  EXPECT_FALSE(allocations.remove(&memory));
}

TEST(Synchronized, MakesOneValueAndExcludesThreads) {
  constexpr int kRounds = 10000;
  Synchronized<std::vector<int>> values;
  const auto append = [&values] {
    for (int round = 0; round < kRounds; ++round) values.lock()->push_back(round);
  };
  std::thread other(append);
  append();
  other.join();
  EXPECT_EQ(values.lock()->size(), 2 * kRounds);
}

}  // namespace
}  // namespace plumb::mpi
