// A refused operation says why, and changes neither the target nor the result.

#include <array>

#include "harness.hpp"
#include "reductions.hpp"

namespace plumb::test {
namespace {

class Refusal : public EachFlavor {
 protected:
  static constexpr std::int64_t kBytes = 256;

  void SetUp() override { window.fill(pattern(kBytes, me)); }
  void TearDown() override {
    window.settle();
    EXPECT_TRUE(same_bytes(window.base(), pattern(kBytes, me)));
    EXPECT_EQ(result, Data(result.size(), 9));
    MUST(plumb_layout_free(&layout));
  }

  std::int64_t at(std::int64_t byte) const { return window.at(right, byte); }
  plumb_layout strided(std::int64_t count, plumb_type type, std::int64_t stride) {
    MUST(plumb_layout_free(&layout));
    MUST(plumb_layout_strided(plumb_contiguous(1, type), count, stride, &layout));
    return layout;
  }

  const Locked window{GetParam(), kBytes};
  const Data source = Data(2 * kBytes, 1);
  Data result = Data(2 * kBytes, 9);
  plumb_layout layout{};
};
INSTANTIATE_TEST_SUITE_P(, Refusal, testing::ValuesIn(all_flavors()), flavor_name);

TEST_P(Refusal, AMisalignedTargetIsNamedWithItsRemedy) {
  const std::string rank = "rank " + std::to_string(right);
  const std::string offset = std::to_string(at(44));
  const auto expect_named = [&](plumb_status status) {
    REFUSED(status, PLUMB_ERR_ALIGNMENT, rank, offset, "int64", " 8", "plumb_misaligned_atomics",
            "bounce");
  };
  expect_named(plumb_accumulate(window, right, at(44), source.data(), 3, PLUMB_INT64, PLUMB_SUM));
  expect_named(plumb_get_accumulate(window, right, at(44), nullptr, result.data(), 3, PLUMB_INT64,
                                    PLUMB_NO_OP));
  expect_named(plumb_fetch_and_op(window, right, at(44), source.data(), result.data(), PLUMB_INT64,
                                  PLUMB_SUM));
  expect_named(plumb_compare_and_swap(window, right, at(44), source.data(), source.data(),
                                      result.data(), PLUMB_INT64));
}

TEST_P(Refusal, EveryTypeAtEveryMisalignment) {
  for (const Reduction& r : all_reductions()) {
    for (std::int64_t shift = 1; r.op == PLUMB_REPLACE && shift < r.alignment; ++shift) {
      REFUSED(plumb_fetch_and_op(window, right, at(64 + shift), source.data(), result.data(),
                                 r.type, r.op),
              PLUMB_ERR_ALIGNMENT)
          << r.name << " at " << shift;
    }
  }
}

TEST_P(Refusal, OneMisalignedElementOfALayout) {
  const plumb_layout four = plumb_contiguous(4, PLUMB_INT32);
  REFUSED(plumb_accumulate_layout(window, right, at(0), strided(4, PLUMB_INT32, 6), source.data(),
                                  four, PLUMB_SUM, nullptr),
          PLUMB_ERR_ALIGNMENT);
  constexpr std::array<std::int64_t, 4> kOffsets{0, 8, 16, 25};
  MUST(plumb_layout_free(&layout));
  MUST(plumb_layout_indexed(PLUMB_INT32, 4, kOffsets.data(), nullptr, &layout));
  REFUSED(plumb_accumulate_layout(window, right, at(0), layout, source.data(), four, PLUMB_SUM,
                                  nullptr),
          PLUMB_ERR_ALIGNMENT);
}

TEST_P(Refusal, OutOfRange) {
  const std::string rank = "rank " + std::to_string(right);
  const auto expect_range = [&](plumb_status status) {
    REFUSED(window.flushed(status), PLUMB_ERR_RANGE, rank);
  };
  for (const std::int64_t offset : {at(kBytes - 8), at(kBytes), at(-8), INT64_MAX - 7, INT64_MIN}) {
    SCOPED_TRACE(offset);
    expect_range(plumb_put(window, right, offset, source.data(), 9));
    expect_range(plumb_get(window, right, offset, result.data(), 9));
    expect_range(plumb_accumulate(window, right, offset, source.data(), 2, PLUMB_INT64, PLUMB_SUM));
    expect_range(plumb_get_accumulate(window, right, offset, source.data(), result.data(), 2,
                                      PLUMB_INT64, PLUMB_SUM));
  }
  expect_range(plumb_put(window, right, at(0), source.data(), kBytes + 1));
  expect_range(plumb_compare_and_swap(window, right, at(kBytes), source.data(), source.data(),
                                      result.data(), PLUMB_BYTE));
  // Only the last block of each lies outside.
  const plumb_layout four = plumb_contiguous(4, PLUMB_INT32);
  expect_range(plumb_put_layout(window, right, at(20), strided(4, PLUMB_INT32, -8), source.data(),
                                four, nullptr));
  expect_range(plumb_put_layout(window, right, at(1), strided(4, PLUMB_INT32, 84), source.data(),
                                four, nullptr));
}

TEST_P(Refusal, TypesAndOperationsThatDoNotGoTogether) {
  for (const auto& [type, op] :
       {std::pair{PLUMB_DOUBLE, PLUMB_BAND}, std::pair{PLUMB_INT32, PLUMB_MINLOC},
        std::pair{PLUMB_FLOAT_COMPLEX, PLUMB_MAX}, std::pair{PLUMB_INT_INT, PLUMB_SUM},
        std::pair{PLUMB_INT32, PLUMB_NO_OP}}) {
    REFUSED(plumb_accumulate(window, right, at(0), source.data(), 1, type, op), PLUMB_ERR_TYPE);
  }
  REFUSED(plumb_compare_and_swap(window, right, at(0), source.data(), source.data(), result.data(),
                                 PLUMB_DOUBLE),
          PLUMB_ERR_TYPE);
  const plumb_layout ints = plumb_contiguous(2, PLUMB_INT32);
  const plumb_layout floats = plumb_contiguous(2, PLUMB_FLOAT);
  REFUSED(plumb_accumulate_layout(window, right, at(0), ints, source.data(), floats, PLUMB_SUM,
                                  nullptr),
          PLUMB_ERR_TYPE);
  REFUSED(plumb_get_accumulate_layout(window, right, at(0), ints, source.data(), ints,
                                      result.data(), floats, PLUMB_SUM, nullptr),
          PLUMB_ERR_TYPE);
}

TEST_P(Refusal, DataThatDoesNotFitItsDestination) {
  const plumb_layout two = plumb_contiguous(2, PLUMB_INT32);
  const plumb_layout three = plumb_contiguous(3, PLUMB_INT32);
  REFUSED(plumb_put_layout(window, right, at(0), two, source.data(), three, nullptr),
          PLUMB_ERR_SIZE);
  REFUSED(plumb_get_layout(window, right, at(0), three, result.data(), two, nullptr),
          PLUMB_ERR_SIZE);
  REFUSED(
      plumb_accumulate_layout(window, right, at(0), two, source.data(), three, PLUMB_SUM, nullptr),
      PLUMB_ERR_SIZE);
}

TEST_P(Refusal, OutsideAnEpoch) {
  const auto expect_no_access = [&] {
    REFUSED(plumb_put(window, right, at(0), source.data(), 8), PLUMB_ERR_SYNC, "epoch");
    REFUSED(plumb_get(window, right, at(0), result.data(), 8), PLUMB_ERR_SYNC);
    REFUSED(plumb_fetch_and_op(window, right, at(0), source.data(), result.data(), PLUMB_INT64,
                               PLUMB_SUM),
            PLUMB_ERR_SYNC);
    REFUSED(plumb_compare_and_swap(window, right, at(0), source.data(), source.data(),
                                   result.data(), PLUMB_INT64),
            PLUMB_ERR_SYNC);
    REFUSED(plumb_unlock(window, right), PLUMB_ERR_SYNC);
  };
  MUST(plumb_unlock_all(window));
  expect_no_access();
  REFUSED(plumb_unlock_all(window), PLUMB_ERR_SYNC);
  REFUSED(plumb_flush(window, right), PLUMB_ERR_SYNC);
  REFUSED(plumb_flush_local(window, right), PLUMB_ERR_SYNC);
  REFUSED(plumb_flush_all(window), PLUMB_ERR_SYNC);
  REFUSED(plumb_complete(window), PLUMB_ERR_SYNC);
  REFUSED(plumb_wait(window), PLUMB_ERR_SYNC);

  MUST(plumb_fence(window, 0));
  MUST(plumb_fence(window, PLUMB_NO_SUCCEED));
  expect_no_access();

  MUST(plumb_start(window, nullptr, 0, 0));
  expect_no_access();
  MUST(plumb_complete(window));

  if (right != me) {
    MUST(plumb_lock(window, me, PLUMB_SHARED, 0));
    expect_no_access();
    MUST(plumb_unlock(window, me));
  }
  MUST(plumb_lock_all(window, 0));
}

TEST_P(Refusal, AnEpochInsideAnother) {
  REFUSED(plumb_lock_all(window, 0), PLUMB_ERR_SYNC);
  REFUSED(plumb_lock(window, right, PLUMB_SHARED, 0), PLUMB_ERR_SYNC);
  REFUSED(plumb_unlock(window, right), PLUMB_ERR_SYNC);
  REFUSED(plumb_start(window, &right, 1, 0), PLUMB_ERR_SYNC);
  REFUSED(plumb_fence(window, 0), PLUMB_ERR_SYNC);
}

TEST_P(Refusal, NullIsFineOnlyWithACountOfZero) {
  for (const std::int64_t count : {0, 1}) {
    const plumb_status expected = count == 0 ? PLUMB_OK : PLUMB_ERR_ARGUMENT;
    EXPECT_EQ(plumb_put(window, right, at(0), nullptr, count), expected);
    EXPECT_EQ(plumb_get(window, right, at(0), nullptr, count), expected);
    EXPECT_EQ(plumb_accumulate(window, right, at(0), nullptr, count, PLUMB_INT32, PLUMB_SUM),
              expected);
    EXPECT_EQ(plumb_get_accumulate(window, right, at(0), source.data(), nullptr, count, PLUMB_INT32,
                                   PLUMB_SUM),
              expected);
    EXPECT_EQ(plumb_get_accumulate(window, right, at(0), nullptr, result.data(), count, PLUMB_INT32,
                                   PLUMB_SUM),
              expected);
    const plumb_layout ints = strided(count, PLUMB_INT32, 8);
    EXPECT_EQ(plumb_put_layout(window, right, at(0), ints, nullptr, ints, nullptr), expected);
  }
  const void* some = source.data();
  REFUSED(plumb_fetch_and_op(window, right, at(0), some, nullptr, PLUMB_INT32, PLUMB_SUM),
          PLUMB_ERR_ARGUMENT);
  REFUSED(plumb_compare_and_swap(window, right, at(0), nullptr, some, result.data(), PLUMB_INT32),
          PLUMB_ERR_ARGUMENT);
  REFUSED(plumb_compare_and_swap(window, right, at(0), some, nullptr, result.data(), PLUMB_INT32),
          PLUMB_ERR_ARGUMENT);
  REFUSED(plumb_compare_and_swap(window, right, at(0), some, some, nullptr, PLUMB_INT32),
          PLUMB_ERR_ARGUMENT);
}

TEST_P(Refusal, RanksOutsideTheTeam) {
  for (const int rank : {-1, -2, ranks, INT32_MAX, INT32_MIN}) {
    SCOPED_TRACE(rank);
    REFUSED(plumb_put(window, rank, 0, source.data(), 8), PLUMB_ERR_RANK);
    REFUSED(plumb_get(window, rank, 0, result.data(), 8), PLUMB_ERR_RANK);
    REFUSED(plumb_accumulate(window, rank, 0, source.data(), 1, PLUMB_INT32, PLUMB_SUM),
            PLUMB_ERR_RANK);
    REFUSED(plumb_compare_and_swap(window, rank, 0, source.data(), source.data(), result.data(),
                                   PLUMB_INT32),
            PLUMB_ERR_RANK);
    REFUSED(plumb_flush(window, rank), PLUMB_ERR_RANK);
    REFUSED(plumb_flush_local(window, rank), PLUMB_ERR_RANK);
  }
}

TEST_P(Refusal, CountsThatAreNegativeOrOverflow) {
  for (const std::int64_t count :
       {std::int64_t{-1}, INT64_MIN, INT64_MAX, (std::int64_t{1} << 61) + 1}) {
    SCOPED_TRACE(count);
    REFUSED(plumb_accumulate(window, right, at(0), source.data(), count, PLUMB_INT64, PLUMB_SUM),
            PLUMB_ERR_SIZE);
    REFUSED(plumb_get_accumulate(window, right, at(0), source.data(), result.data(), count,
                                 PLUMB_INT64, PLUMB_SUM),
            PLUMB_ERR_SIZE);
    const plumb_layout many = plumb_contiguous(count, PLUMB_INT64);
    REFUSED(plumb_put_layout(window, right, at(0), many, source.data(), many, nullptr),
            PLUMB_ERR_SIZE);
  }
  REFUSED(plumb_put(window, right, at(8), source.data(), -1), PLUMB_ERR_SIZE, "-1");
  REFUSED(plumb_get(window, right, at(8), result.data(), INT64_MIN), PLUMB_ERR_SIZE);
  REFUSED(plumb_put(window, right, at(8), source.data(), INT64_MAX), PLUMB_ERR_RANGE);
}

TEST_P(Refusal, UnknownTypesAndOperations) {
  for (const unsigned code : {0U, 3U, PLUMB_LONG_DOUBLE_INT + 1U, PLUMB_MAXLOC + 1U, ~0U}) {
    const auto type = static_cast<plumb_type>(code);
    const auto op = static_cast<plumb_op>(code);
    REFUSED(plumb_accumulate(window, right, at(0), source.data(), 1, type, PLUMB_SUM),
            PLUMB_ERR_TYPE, "plumb_type");
    REFUSED(plumb_accumulate(window, right, at(0), source.data(), 1, PLUMB_INT32, op),
            PLUMB_ERR_TYPE, "plumb_op");
    REFUSED(plumb_compare_and_swap(window, right, at(0), source.data(), source.data(),
                                   result.data(), type),
            PLUMB_ERR_TYPE);
  }
}

}  // namespace
}  // namespace plumb::test
