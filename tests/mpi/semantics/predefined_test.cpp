// Every predefined type with every operation that is defined for it.

#include <algorithm>
#include <random>

#include "harness/arithmetic.hpp"
#include "harness/window.hpp"

namespace mpitest {
namespace {

// Vector kernels get whole vectors and a tail, even of bytes.
constexpr int kElements = 139;

// Values whose sums and products are exact in every format, with zeros, ties and both signs.
Bytes sample(const Predefined& type, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Bytes elements = noise(kElements * type.extent, seed);
  for (std::size_t at = 0; at < elements.size(); at += type.extent) {
    for (const Field& field : type.fields) {
      const int small = static_cast<int>(random() % 7) - 3;
      if (type.group == kLogical) {
        field.set_bits(&elements[at], random() % 2);
      } else if (!field.integral()) {
        field.set_number(&elements[at], 1.5L * small);
      } else if (type.group == kPair || random() % 2 == 0) {
        field.set_number(&elements[at], small);
      }
    }
  }
  return elements;
}

// By value: padding, and the unused bytes of a long double, may differ.
testing::AssertionResult same_values(const Predefined& type, const unsigned char* actual,
                                     const Bytes& expected) {
  for (std::size_t at = 0; at < expected.size(); at += type.extent) {
    for (const Field& field : type.fields) {
      if (field.number(actual + at) == field.number(&expected[at])) continue;
      return testing::AssertionFailure()
             << "element " << at / type.extent << " has " << field.number(actual + at) << ", not "
             << field.number(&expected[at]);
    }
  }
  return testing::AssertionSuccess();
}

// The elements at the target have no more than the alignment that their type demands, and the
// buffers at the origin lie `shift` bytes from any.
class Trial {
 public:
  Trial(const Window& window, int target, const Predefined& type, std::size_t shift)
      : window_(window),
        target_(target),
        type_(type),
        shift_(shift),
        start_(128 - window.address(target) % 64 + type.alignment),
        image_(noise(start_ + before_.size() + 64, 0)) {
    std::copy(before_.begin(), before_.end(), &image_[start_]);
    MPI_Put(image_.data(), image_size(), MPI_BYTE, target_, window_.at(target_), image_size(),
            MPI_BYTE, window_.handle());
    MPI_Win_flush(target_, window_.handle());
  }

  // The first elements by accumulate, the next by get-accumulate, the last by fetch-and-op.
  void reduce_all(MPI_Op op) {
    const Bytes operands = shifted(sample(type_, 2));
    Bytes results(operands.size());
    MPI_Datatype type = type_.handle;
    constexpr int kSingles = 4;
    const int plain = op == MPI_NO_OP ? 0 : (kElements - kSingles) / 2;
    const int fetching = kElements - kSingles - plain;
    if (plain > 0) {
      MPI_Accumulate(&operands[local(0)], plain, type, target_, remote(0), plain, type, op,
                     window_.handle());
    }
    MPI_Get_accumulate(&operands[local(plain)], fetching, type, &results[local(plain)], fetching,
                       type, target_, remote(plain), fetching, type, op, window_.handle());
    for (int index = kElements - kSingles; index < kElements; ++index) {
      MPI_Fetch_and_op(&operands[local(index)], &results[local(index)], type, target_,
                       remote(index), op, window_.handle());
    }

    Bytes expected = before_;
    for (int index = 0; index < kElements; ++index) {
      reduce(type_, op, &operands[local(index)], &expected[index * type_.extent]);
    }
    expect_at_target(expected);
    const Bytes fetched(before_.begin() + plain * type_.extent, before_.end());
    EXPECT_TRUE(same_values(type_, &results[local(plain)], fetched));
  }

  void swap_all() {
    const Bytes operands = shifted(sample(type_, 2));
    Bytes comparands = shifted(before_);
    Bytes results(operands.size());
    Bytes expected = before_;
    for (int index = 0; index < kElements; ++index) {
      // Every second comparison fails, and over each byte of the element in turn.
      if (index % 2 == 0) {
        reduce(type_, MPI_REPLACE, &operands[local(index)], &expected[index * type_.extent]);
      } else if (type_.group == kLogical) {
        type_.fields[0].set_bits(&comparands[local(index)],
                                 1 - type_.fields[0].bits(&comparands[local(index)]));
      } else {
        comparands[local(index) + index / 2 % type_.extent] ^= 0x80;
      }
      MPI_Compare_and_swap(&operands[local(index)], &comparands[local(index)],
                           &results[local(index)], type_.handle, target_, remote(index),
                           window_.handle());
    }
    expect_at_target(expected);
    EXPECT_TRUE(same_values(type_, &results[local(0)], before_));
  }

  void put_and_get_all() {
    const Bytes sent = sample(type_, 2);
    const Bytes operands = shifted(sent);
    Bytes results(operands.size());
    MPI_Put(&operands[local(0)], kElements, type_.handle, target_, remote(0), kElements,
            type_.handle, window_.handle());
    expect_at_target(sent);
    MPI_Get(&results[local(0)], kElements, type_.handle, target_, remote(0), kElements,
            type_.handle, window_.handle());
    MPI_Win_flush(target_, window_.handle());
    EXPECT_TRUE(same_values(type_, &results[local(0)], sent));
  }

 private:
  int image_size() const { return static_cast<int>(image_.size()); }
  std::size_t local(int index) const { return shift_ + index * type_.extent; }
  MPI_Aint remote(int index) const { return window_.at(target_, start_ + index * type_.extent); }

  Bytes shifted(Bytes elements) const {
    elements.insert(elements.begin(), shift_, 0);
    return elements;
  }

  void expect_at_target(const Bytes& expected) {
    Bytes after(image_.size());
    MPI_Win_flush(target_, window_.handle());
    MPI_Get(after.data(), image_size(), MPI_BYTE, target_, window_.at(target_), image_size(),
            MPI_BYTE, window_.handle());
    MPI_Win_flush(target_, window_.handle());
    EXPECT_TRUE(same_values(type_, &after[start_], expected));
    // The neighbours, and the padding of a pair, are not part of the data.
    for (std::size_t at = start_; at < start_ + expected.size(); at += type_.extent) {
      reduce(type_, MPI_REPLACE, &after[at], &image_[at]);
    }
    EXPECT_TRUE(same_bytes(after, image_));
  }

  const Window& window_;
  int target_;
  const Predefined& type_;
  std::size_t shift_;
  std::size_t start_;
  Bytes before_ = sample(type_, 1);
  Bytes image_;
};

// Rank 0 aims at itself and at rank 1.
void try_every_type(const Job& job, void (*run)(const Window&, int, const Predefined&, int)) {
  const Window window(job, 8192);
  if (job.rank != 0) return job.barrier();
  {
    const LockAll epoch(window);
    for (const Predefined& type : predefined_types()) {
      for (const auto& [target, shift] : {std::pair{1, 0}, {1, 1}, {0, 3}}) {
        SCOPED_TRACE(testing::Message()
                     << type.name << " to rank " << target << " from +" << shift);
        run(window, target, type, shift);
      }
    }
  }
  job.barrier();
}

WINDOW_TEST(Predefined, EveryTypeWithEveryOperation, 2, kAllocated | kCreatedOnMalloc) {
  try_every_type(job, [](const Window& window, int target, const Predefined& type, int shift) {
    for (const Reduction& op : reductions()) {
      SCOPED_TRACE(op.name);
      if ((op.groups & type.group) != 0) Trial(window, target, type, shift).reduce_all(op.handle);
    }
  });
}

WINDOW_TEST(Predefined, EveryComparableTypeIsSwapped, 2, kAllocated | kCreatedOnMalloc) {
  try_every_type(job, [](const Window& window, int target, const Predefined& type, int shift) {
    constexpr unsigned kComparable = kCInteger | kOtherInteger | kLogical | kByte;
    if ((type.group & kComparable) != 0) Trial(window, target, type, shift).swap_all();
  });
}

WINDOW_TEST(Predefined, EveryTypeIsPutAndGot, 2, kAllocated | kCreatedOnMalloc) {
  try_every_type(job, [](const Window& window, int target, const Predefined& type, int shift) {
    Trial(window, target, type, shift).put_and_get_all();
  });
}

WINDOW_TEST(Predefined, TypesOfOneRepresentationMix, 2, kEveryFlavor) {
  const Window window(job, ints({10, 20}));
  const std::vector<int> operands{1, 2};
  std::vector<int> results(2);
  {
    const LockAll epoch(window);
    MPI_Get_accumulate(operands.data(), 2, MPI_INT, results.data(), 2, MPI_INTEGER4, job.next(),
                       window.at(job.next()), 2, MPI_INT32_T, MPI_SUM, window.handle());
  }
  EXPECT_TRUE(same_bytes(ints(results), ints({10, 20})));
  EXPECT_TRUE(window.holds(ints({11, 22})));
}

}  // namespace
}  // namespace mpitest
