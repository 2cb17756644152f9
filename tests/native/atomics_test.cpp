// The values that the atomics give, and that they lose no update.

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <complex>
#include <thread>

#include "harness.hpp"
#include "reductions.hpp"

namespace plumb::test {
namespace {

enum class Call { accumulate, get_accumulate, fetch_and_op, strided, indexed };

struct Variant {
  Call call;
  std::int64_t operand_shift = 0;  // From an aligned address.
  std::int64_t target_shift = 0;
};

// Runs every reduction in a cell of its own, all under one flush.
class ReductionRun {
 public:
  ReductionRun(Flavor flavor, Variant variant)
      : variant_(variant),
        count_(variant.call == Call::fetch_and_op ? 4 : kReductionCount),
        span_(kCell * std::ssize(all_reductions())),
        window_(flavor, span_, variant.target_shift != 0 ? "plumb_misaligned_atomics=bounce" : ""),
        image_(span_, kGap),
        operands_(span_),
        results_(span_) {}

  void run() {
    each([&](const Reduction& r, std::int64_t cell) {
      for (std::int64_t i = 0; i < count_; ++i) {
        std::memcpy(&image_[place(r, cell, i)], &r.before[i * r.size], r.size);
      }
      std::memcpy(&operands_[cell + variant_.operand_shift], r.operands.data(), count_ * r.size);
    });
    window_.fill(image_);
    each([&](const Reduction& r, std::int64_t cell) { MUST(issue(r, cell)); });
    window_.settle();
    each([&](const Reduction& r, std::int64_t cell) { verify(r, cell); });
    EXPECT_TRUE(same_bytes(window_.base(), image_)) << "a byte between the elements changed";
  }

 private:
  static constexpr std::int64_t kCell = 4480;  // Holds every second of 67 elements of 32 bytes.
  static constexpr unsigned char kGap = 0xee;

  template <class Visit>
  static void each(Visit visit) {
    std::int64_t cell = 0;
    for (const Reduction& r : all_reductions()) visit(r, std::exchange(cell, cell + kCell));
  }

  bool fetches(const Reduction& r) const {
    return r.op == PLUMB_NO_OP ||
           (variant_.call != Call::accumulate && variant_.call != Call::indexed);
  }

  // Where element `i` of the target lies. The first has its type's alignment and no more.
  std::int64_t place(const Reduction& r, std::int64_t cell, std::int64_t i) const {
    if (variant_.call == Call::strided) i *= 2;
    if (variant_.call == Call::indexed) i = i * 29 % count_;
    return cell + r.alignment + variant_.target_shift + i * r.size;
  }

  plumb_layout target_layout(const Reduction& r) const {
    plumb_layout layout{};
    if (variant_.call == Call::strided) {
      MUST(plumb_layout_strided(plumb_contiguous(1, r.type), count_, 2 * r.size, &layout));
      return layout;
    }
    std::vector<std::int64_t> offsets(count_);
    for (std::int64_t i = 0; i < count_; ++i) offsets[i] = place(r, 0, i) - place(r, 0, 0);
    MUST(plumb_layout_indexed(r.type, count_, offsets.data(), nullptr, &layout));
    return layout;
  }

  plumb_status issue(const Reduction& r, std::int64_t cell) {
    const std::int64_t offset = window_.at(right, place(r, cell, 0));
    const unsigned char* source = &operands_[cell + variant_.operand_shift];
    unsigned char* result = &results_[cell + variant_.operand_shift];
    if (variant_.call == Call::fetch_and_op) {
      for (std::int64_t at = 0; at < count_ * r.size; at += r.size) {
        MUST(plumb_fetch_and_op(window_, right, offset + at, source + at, result + at, r.type,
                                r.op));
      }
      return PLUMB_OK;
    }
    if (variant_.call == Call::accumulate || variant_.call == Call::get_accumulate) {
      return fetches(r) ? plumb_get_accumulate(window_, right, offset, source, result, count_,
                                               r.type, r.op)
                        : plumb_accumulate(window_, right, offset, source, count_, r.type, r.op);
    }
    plumb_layout target = target_layout(r);
    const plumb_layout local = plumb_contiguous(count_, r.type);
    const plumb_status status =
        fetches(r)
            ? plumb_get_accumulate_layout(window_, right, offset, target, source, local, result,
                                          local, r.op, nullptr)
            : plumb_accumulate_layout(window_, right, offset, target, source, local, r.op, nullptr);
    MUST(plumb_layout_free(&target));
    return status;
  }

  // Checks the elements, and copies them into the image so that only the gaps can differ from it.
  void verify(const Reduction& r, std::int64_t cell) {
    for (std::int64_t i = 0; i < count_; ++i) {
      const std::int64_t at = place(r, cell, i);
      const unsigned char* fetched = &results_[cell + variant_.operand_shift + i * r.size];
      if (!r.equal(window_.base() + at, &r.after[i * r.size])) {
        FAIL() << r.name << ": wrong target element " << i;
      }
      if (fetches(r) && !r.equal(fetched, &r.before[i * r.size])) {
        FAIL() << r.name << ": wrong fetched element " << i;
      }
      std::memcpy(&image_[at], window_.base() + at, r.size);
    }
  }

  Variant variant_;
  std::int64_t count_;
  std::int64_t span_;
  Locked window_;
  Data image_;
  Data operands_;
  Data results_;
};

void expect_every_reduction(Flavor flavor, std::initializer_list<Variant> variants) {
  // 22 types with no_op and replace, and the 116 pairs that MPI's table of reductions allows.
  ASSERT_EQ(all_reductions().size(), 2 * 22 + 8 * 10 + 3 * 4 + 3 * 2 + 6 * 2 + 3 + 3);
  for (const Variant& variant : variants) {
    SCOPED_TRACE(testing::Message() << "variant " << &variant - variants.begin());
    ReductionRun(flavor, variant).run();
  }
}

ON_EACH_FLAVOR(Atomics);

TEST_P(Atomics, EveryTypeAndOperation) {
  expect_every_reduction(GetParam(), {{Call::accumulate},
                                      {Call::get_accumulate},
                                      {Call::fetch_and_op},
                                      {Call::strided},
                                      {Call::indexed}});
}

TEST_P(Atomics, OperandsMayLieAnywhere) {
  expect_every_reduction(GetParam(), {{Call::accumulate, 1},
                                      {Call::get_accumulate, 3},
                                      {Call::fetch_and_op, 5},
                                      {Call::strided, 7}});
}

TEST_P(Atomics, TargetsMayLieAnywhereInBounceMode) {
  expect_every_reduction(
      GetParam(),
      {{Call::get_accumulate, 0, 1}, {Call::fetch_and_op, 2, 3}, {Call::indexed, 1, 7}});
}

TEST_P(Atomics, CompareAndSwapLooksAtEveryByteAndNoOther) {
  struct Type {
    plumb_type type;
    std::int64_t size;
  };
  const Locked window(GetParam(), 32);
  for (const auto& [type, size] :
       {Type{PLUMB_BYTE, 1}, Type{PLUMB_BOOL, 1}, Type{PLUMB_INT8, 1}, Type{PLUMB_UINT8, 1},
        Type{PLUMB_INT16, 2}, Type{PLUMB_UINT16, 2}, Type{PLUMB_INT32, 4}, Type{PLUMB_UINT32, 4},
        Type{PLUMB_INT64, 8}, Type{PLUMB_UINT64, 8}}) {
    Data image(32, 1);
    window.fill(image);
    const Data source(size + 1, 0);
    const std::int64_t offset = window.at(right, size);
    // The comparand differs in each byte in turn, and at last in none. All operands are at +1.
    for (std::int64_t differing = 0; differing <= size; ++differing) {
      Data compare(size + 2, 1);
      compare[1 + differing] = 0;
      Data result(size + 2, 9);
      MUST(
          plumb_compare_and_swap(window, right, offset, &source[1], &compare[1], &result[1], type));
      MUST(plumb_flush(window, right));
      Data expected(size + 2, 1);
      expected.front() = expected.back() = 9;
      EXPECT_EQ(result, expected) << type << " " << differing;
    }
    window.settle();
    std::fill_n(image.begin() + size, size, 0);
    EXPECT_TRUE(same_bytes(window.base(), image)) << type;
  }
}

TEST_P(Atomics, ThoseOfOneOriginKeepTheirOrder) {
  constexpr std::int64_t kCount = 100'000;  // More than a message or a bounce buffer holds.
  constexpr std::int64_t kLast = (kCount - 1) * 8;
  const Locked window(GetParam(), kCount * 8);
  const std::vector<std::int64_t> fives(kCount, 5);
  const std::int64_t three = 3;
  std::int64_t seen = 0;
  std::vector<std::int64_t> all(kCount);
  const std::int64_t start = window.at(right, 0);
  MUST(plumb_accumulate(window, right, start, fives.data(), kCount, PLUMB_INT64, PLUMB_REPLACE));
  MUST(plumb_fetch_and_op(window, right, start + kLast, &three, &seen, PLUMB_INT64, PLUMB_PROD));
  MUST(plumb_get_accumulate(window, right, start, fives.data(), all.data(), kCount, PLUMB_INT64,
                            PLUMB_SUM));
  MUST(plumb_accumulate(window, right, start + kLast, &three, 1, PLUMB_INT64, PLUMB_PROD));
  window.settle();
  EXPECT_EQ(seen, 5);
  EXPECT_EQ(std::count(all.begin(), all.end(), 5), kCount - 1);
  EXPECT_EQ(all.back(), 15);
  EXPECT_EQ(window.load<std::int64_t>(0), 10);
  EXPECT_EQ(window.load<std::int64_t>(kLast), 60);
}

void add_one_by_swapping(plumb_window window, std::int64_t offset) {
  std::int64_t guess = 0;
  for (std::int64_t found = 0;; guess = found) {
    const std::int64_t next = guess + 1;
    MUST(plumb_compare_and_swap(window, 0, offset, &next, &guess, &found, PLUMB_INT64));
    MUST(plumb_flush(window, 0));
    if (found == guess) return;
  }
}

// Every rank updates rank 0, which makes its own updates arrive by another route than the others'.
void expect_no_lost_update(const Locked& window, std::int64_t shift) {
  constexpr int kRounds = 60;
  constexpr std::int64_t kCount = 1100;
  const std::vector<std::int64_t> ones(kCount, 1);
  const std::int64_t start = window.at(0, shift);
  constexpr std::array<std::int64_t, 3> kContended{0, 511, kCount - 1};
  for (int round = 0; round < kRounds; ++round) {
    std::int64_t ignored = 0;
    MUST(plumb_accumulate(window, 0, start, ones.data(), kCount, PLUMB_INT64, PLUMB_SUM));
    const std::int64_t cell = start + 8 * kContended[round % kContended.size()];
    MUST(plumb_fetch_and_op(window, 0, cell, ones.data(), &ignored, PLUMB_INT64, PLUMB_SUM));
    add_one_by_swapping(window, cell);
  }
  window.settle();
  for (std::int64_t i = 0; me == 0 && i < kCount; ++i) {
    const auto singles = std::count(kContended.begin(), kContended.end(), i) * 2 * kRounds / 3;
    ASSERT_EQ(window.load<std::int64_t>(shift + 8 * i), ranks * (kRounds + singles)) << i;
  }
}

TEST_P(Atomics, BulkAndSingleOnesLoseNoUpdate) {
  expect_no_lost_update(Locked(GetParam(), 9000), 0);
}

TEST_P(Atomics, MisalignedOnesLoseNoUpdateInBounceMode) {
  // Element 511 lies across the end of the first 4 KiB.
  expect_no_lost_update(Locked(GetParam(), 9000, "plumb_misaligned_atomics=bounce"), 5);
}

TEST_P(Atomics, AWideElementIsNeverSeenHalfUpdated) {
  using Complex = std::complex<double>;
  constexpr int kRounds = 200;
  constexpr std::int64_t kPlace = 4096 - 8;  // Legal, though across a line and a page.
  const Locked window(GetParam(), 8192);
  const Complex step(1, -1);
  std::vector<Complex> seen(kRounds);
  for (Complex& before : seen) {
    MUST(plumb_fetch_and_op(window, 0, window.at(0, kPlace), &step, &before, PLUMB_DOUBLE_COMPLEX,
                            PLUMB_SUM));
  }
  window.settle();
  for (const Complex& before : seen) ASSERT_EQ(before.real(), -before.imag());
  EXPECT_EQ(window.load<Complex>(kPlace), step * double(me == 0 ? kRounds * ranks : 0));
}

TEST_P(Atomics, ATargetThatIsComputingStillAnswers) {
  const Exposed window(GetParam(), 64);
  if (me == 0) {
    // It makes no call until the others have locked, read, updated and unlocked.
    const std::atomic_ref finished(*static_cast<int*>(static_cast<void*>(window.base())));
    while (finished.load() != ranks - 1)
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    return;
  }
  const int one = 1;
  int value = -1;
  MUST(plumb_lock(window, 0, PLUMB_EXCLUSIVE, 0));
  MUST(plumb_get(window, 0, window.at(0, 32), &value, sizeof value));
  MUST(plumb_flush(window, 0));
  ++value;
  MUST(plumb_put(window, 0, window.at(0, 32), &value, sizeof value));
  MUST(plumb_unlock(window, 0));
  MUST(plumb_lock(window, 0, PLUMB_SHARED, 0));
  MUST(plumb_accumulate(window, 0, window.at(0, 0), &one, 1, PLUMB_INT32, PLUMB_SUM));
  MUST(plumb_unlock(window, 0));
  EXPECT_TRUE(value >= 1 && value < ranks) << value;
}

}  // namespace
}  // namespace plumb::test
