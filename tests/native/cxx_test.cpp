// plumb.hpp.

#include <algorithm>
#include <array>
#include <complex>
#include <list>
#include <numeric>
#include <plumb/plumb.hpp>

#include "harness.hpp"

namespace plumb::test {

struct alignas(16) AlignedComplex {
  double real;
  double imaginary;
  bool operator==(const AlignedComplex&) const = default;
};

}  // namespace plumb::test

template <>
inline constexpr plumb_type plumb::element_type<plumb::test::AlignedComplex> = PLUMB_DOUBLE_COMPLEX;

namespace plumb::test {
namespace {

static_assert(element_type<std::byte> == PLUMB_BYTE && element_type<bool> == PLUMB_BOOL);
static_assert(element_type<long long> == PLUMB_INT64 && element_type<char16_t> == PLUMB_UINT16);
static_assert(element_type<std::complex<float>> == PLUMB_FLOAT_COMPLEX);
static_assert(element_type<value_index<long double>> == PLUMB_LONG_DOUBLE_INT);

template <std::size_t Alignment>
struct alignas(Alignment) Block {
  int first;
  int second;
  bool operator==(const Block&) const = default;
};

class Cxx : public testing::Test {
 protected:
  template <class Call>
  static plumb_status thrown_by(Call call) {
    try {
      call();
    } catch (const error& failure) {
      return failure.code();
    }
    return PLUMB_OK;
  }

  template <class T>
  void expect_aligned_transfers(window<T> cells, const T& mine, const T& lefts) {
    EXPECT_TRUE(is_aligned(cells.local().data(), alignof(T)));
    EXPECT_TRUE(cells.segment(right).empty() ||
                is_aligned(cells.segment(right).data(), alignof(T)));
    {
      const auto epoch = cells.fenced();
      cells.put(right, 2, mine);
    }
    EXPECT_TRUE(cells.local()[2] == lefts);
    const std::vector<T> gathered = all.all_gather(mine);
    EXPECT_TRUE(is_aligned(gathered.data(), alignof(T)) && gathered[left] == lefts);
  }

  static team copy_of_world() {
    return team::create(me, ranks, [](const void* mine, void* into, std::int64_t bytes) {
      return static_cast<int>(plumb_all_gather(world, mine, into, bytes));
    });
  }

  const team all = copy_of_world();
};

TEST_F(Cxx, WindowsHonorOverAlignedTypes) {
  expect_aligned_transfers(window<Block<64>>::allocate(all, 3), {me, 1}, {left, 1});
  expect_aligned_transfers(window<Block<4096>>::allocate(all, 3), {me, 2}, {left, 2});
  // A smaller request does not lower what the type needs.
  expect_aligned_transfers(
      window<Block<32768>>::allocate(all, 3, "mpi_minimum_memory_alignment=256"), {me, 3},
      {left, 3});
  std::vector<Block<4096>, allocator<Block<4096>>> memory(3);
  expect_aligned_transfers(window<Block<4096>>::create(all, memory), {me, 4}, {left, 4});
}

TEST_F(Cxx, SharedWindowsHonorOverAlignedTypes) {
  expect_aligned_transfers(window<Block<32768>>::allocate_shared(all, 3), {me, 1}, {left, 1});
}

TEST_F(Cxx, AnOverAlignedComplexNumberIsReduced) {
  const auto cells = window<AlignedComplex>::allocate(all, 2);
  const std::array<AlignedComplex, 2> mine{{{1, 2}, {3, 4}}};
  {
    const auto epoch = cells.fenced();
    cells.accumulate(0, 0, mine, sum);
  }
  const AlignedComplex total{3.0 * ranks, 4.0 * ranks};
  EXPECT_TRUE(me != 0 || cells.local()[1] == total);
  EXPECT_TRUE(all.all_reduce(mine, sum)[1] == total);
}

TEST_F(Cxx, TheAllocatorAlignsAnyContainer) {
  std::vector<char, allocator<char, 8192>> text;
  for (std::size_t size = 1; size < 100'000; size *= 7) {
    text.resize(size);
    EXPECT_TRUE(is_aligned(text.data(), 8192));
  }
  const std::list<Block<256>, allocator<Block<256>>> nodes(3);
  EXPECT_TRUE(is_aligned(&nodes.back(), 256));
  EXPECT_THROW(text.reserve(std::size_t{1} << 50), std::bad_alloc);
  EXPECT_THROW((void)allocator<double>().allocate(SIZE_MAX / 8 + 2), std::bad_alloc);
}

TEST_F(Cxx, CollectiveCallsTakeObjectsAndRanges) {
  EXPECT_EQ(all.all_reduce(me, max), ranks - 1);
  EXPECT_EQ(all.all_reduce(value_index<double>{-1.0 * me, me}, minloc).index, ranks - 1);
  std::vector<long> counts{1, 2};
  EXPECT_EQ(all.all_reduce(counts, sum).back(), 2 * ranks);
  EXPECT_EQ(all.all_gather(counts).size(), 2U * ranks);
  std::string text = me == 0 ? "plumb" : "-----";
  all.broadcast(0, text);
  EXPECT_EQ(text, "plumb");
  EXPECT_EQ(all.split(me).size(), 1);
  EXPECT_FALSE(all.split(-1));
  EXPECT_EQ(all.transports(me).substr(0, 4), "self");
}

TEST_F(Cxx, AtomicsAndRequests) {
  const auto cells = window<long>::allocate(all, 4);
  const auto epoch = cells.lock(right);
  const std::array<long, 2> values{5, 7};
  std::array<long, 2> seen{};
  long before = -1;
  cells.rput(right, 1, values).wait();
  cells.flush(right);
  cells.compare_and_swap(right, 1, values[1], values[0], before);
  cells.raccumulate(right, 1, values, prod).wait();
  cells.rget_accumulate(right, 1, {}, seen, no_op).wait();
  cells.flush_local_all();
  EXPECT_EQ(before, 5);
  EXPECT_EQ(seen, (std::array<long, 2>{35, 49}));

  cells.get_accumulate(right, 2, values[0], before, sum);
  cells.flush_all();
  EXPECT_EQ(before, 49);
  { const request waited_for_at_the_end = cells.rget(right, 2, before); }
  EXPECT_EQ(before, 54);
}

TEST_F(Cxx, LayoutsCountInElements) {
  const auto cells = window<Block<8>>::allocate(all, 12);
  std::vector<Block<8>> source(8);
  for (int i = 0; i < 8; ++i) source[i] = {i, 1};
  const auto backwards = layout<Block<8>>::strided(4, 1, -2);
  const auto square = layout<Block<8>>::strided(2, layout<Block<8>>::strided(2, 1, 2), 6);
  const auto picked = layout<Block<8>>::indexed(std::array<std::int64_t, 2>{9, 1});
  std::array<Block<8>, 2> back{};
  {
    const auto epoch = cells.fenced();
    cells.put(right, square.at(1), backwards.over(source, 7));
    cells.fence();
    cells.get(right, picked.at(0), back);
  }
  std::vector<int> firsts;
  for (const auto& cell : cells.local()) firsts.push_back(cell.first);
  EXPECT_EQ(firsts, (std::vector{0, 7, 0, 5, 0, 0, 0, 3, 0, 1, 0, 0}));
  EXPECT_TRUE(back[0] == source[1] && back[1] == source[7]);

  EXPECT_EQ(thrown_by([&] { backwards.over(source, 5); }), PLUMB_ERR_RANGE);
  EXPECT_EQ(thrown_by([&] { backwards.over(source, 8); }), PLUMB_ERR_RANGE);
  EXPECT_EQ(thrown_by([&] { picked.over(source); }), PLUMB_ERR_RANGE);
  EXPECT_EQ(thrown_by([&] { layout<double>::strided(2, 1, INT64_MAX); }), PLUMB_ERR_SIZE);
}

TEST_F(Cxx, DynamicWindowsTakeAddresses) {
  std::vector<int> memory(4, -1);
  const auto cells = window<int>::create_dynamic(all);
  const std::vector<address<int>> starts = all.all_gather(cells.attach(memory));
  {
    const auto exposure = cells.post({&left, 1});
    const auto access = cells.start({&right, 1});
    cells.put(right, starts[right] + 3, me);
  }
  cells.detach(memory);
  EXPECT_EQ(memory, (std::vector{-1, -1, -1, left}));
}

TEST_F(Cxx, FailuresThrowAndReleaseTheLock) {
  auto cells = window<double>::allocate(all, 2);
  const double value = 1;
  // The last index would wrap to 0 as a count of bytes.
  for (const std::uint64_t index : {std::uint64_t{2}, UINT64_MAX, std::uint64_t{1} << 61}) {
    EXPECT_EQ(thrown_by([&] {
                const auto epoch = cells.lock(right);
                cells.put(right, index, value);
              }),
              PLUMB_ERR_RANGE);
  }
  EXPECT_EQ(thrown_by([&] { window<double>::allocate(all, me == 0 ? -1 : 1); }), PLUMB_ERR_SIZE);
  EXPECT_EQ(thrown_by([] { team().rank(); }), PLUMB_ERR_HANDLE);

  auto epoch = cells.lock_all();
  EXPECT_EQ(thrown_by([&] { cells.free(); }), PLUMB_ERR_SYNC);
  epoch.end();
}

TEST_F(Cxx, AWindowHasOneOwner) {
  auto first = window<int>::allocate(all, 1);
  const plumb_window handle = first.handle();
  window<int> second = std::move(first);
  MUST(plumb_sync(handle));
  EXPECT_EQ(second.local().size(), 1U);
  second = {};
  EXPECT_FALSE(second);
  REFUSED(plumb_sync(handle), PLUMB_ERR_HANDLE);
}

}  // namespace
}  // namespace plumb::test
