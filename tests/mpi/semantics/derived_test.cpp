// Derived datatypes, differing between origin, target and result.

#include <array>

#include "harness/window.hpp"
#include "semantics/catalogue.hpp"

namespace mpitest {
namespace {

Bytes sum_of_ints(const Bytes& left, const Bytes& right) {
  Bytes sums(left.size());
  for (std::size_t at = 0; at < sums.size(); at += sizeof(int)) {
    store(&sums[at], load<unsigned>(&left[at]) + load<unsigned>(&right[at]));
  }
  return sums;
}

// One end of a transfer, as its call names it.
struct End {
  void* start;
  int count;
  MPI_Datatype type;
};

// Rank 1's memory, seen as bytes from rank 0.
class Remote {
 public:
  Remote(const Window& window, TypedBuffer& image) : window_(window), image_(image) {
    MPI_Put(image_.bytes.data(), size(), MPI_BYTE, 1, window_.at(1), size(), MPI_BYTE,
            window_.handle());
    MPI_Win_flush(1, window_.handle());
  }

  MPI_Aint start() const { return window_.at(1, image_.start_offset); }

  // Completes what was issued, and compares with the image.
  testing::AssertionResult agrees() const {
    Bytes contents(size());
    MPI_Win_flush(1, window_.handle());
    MPI_Get(contents.data(), size(), MPI_BYTE, 1, window_.at(1), size(), MPI_BYTE,
            window_.handle());
    MPI_Win_flush(1, window_.handle());
    return same_bytes(contents, image_.bytes);
  }

 private:
  int size() const { return static_cast<int>(image_.bytes.size()); }

  const Window& window_;
  TypedBuffer& image_;
};

// Ordered accumulates need no flush between them, so all four verbs cost few round trips.
void try_four_verbs(const Window& window, TypedBuffer& origin, const End& from, TypedBuffer& target,
                    TypedBuffer& result, const End& into) {
  MPI_Win win = window.handle();
  const Remote remote(window, target);
  const Bytes sent = origin.packed();
  const Bytes first = target.packed();
  TypedBuffer expected = result;

  MPI_Get(into.start, into.count, into.type, 1, remote.start(), target.count, target.type, win);
  MPI_Win_flush(1, win);
  expected.unpack(first);
  EXPECT_TRUE(same_bytes(result.bytes, expected.bytes)) << "after the get";

  MPI_Accumulate(from.start, from.count, from.type, 1, remote.start(), target.count, target.type,
                 MPI_SUM, win);
  MPI_Get_accumulate(from.start, from.count, from.type, into.start, into.count, into.type, 1,
                     remote.start(), target.count, target.type, MPI_SUM, win);
  const Bytes second = sum_of_ints(first, sent);
  target.unpack(sum_of_ints(second, sent));
  expected.unpack(second);
  EXPECT_TRUE(remote.agrees()) << "after the accumulates";
  EXPECT_TRUE(same_bytes(result.bytes, expected.bytes)) << "after the get-accumulate";

  MPI_Put(from.start, from.count, from.type, 1, remote.start(), target.count, target.type, win);
  target.unpack(sent);
  EXPECT_TRUE(remote.agrees()) << "after the put";
}

void try_specimens(const Window& window, const Specimen& from, const Specimen& at,
                   const Specimen& into, int count) {
  SCOPED_TRACE(testing::Message() << "from " << from.name << "; at " << at.name << "; into "
                                  << into.name);
  TypedBuffer origin(from.type.handle(), count, 1);
  TypedBuffer target(at.type.handle(), count, 2);
  TypedBuffer result(into.type.handle(), count, 3);
  ASSERT_EQ(target.packed().size(), sizeof(int) * kIntsPerSpecimen * count);
  try_four_verbs(window, origin, {origin.start(), count, origin.type}, target, result,
                 {result.start(), count, result.type});
}

void from_rank_zero(const Job& job, void (*work)(const Window&, const std::vector<Specimen>&)) {
  const Window window(job, 1 << 20);
  if (job.rank == 0) {
    const LockAll epoch(window);
    work(window, specimens());
  }
  job.barrier();
}

WINDOW_TEST(Derived, EveryConstructorMeetsEveryOther, 2, kAllocated | kCreatedOnMalloc) {
  from_rank_zero(job, [](const Window& window, const std::vector<Specimen>& all) {
    for (std::size_t from = 0; from < all.size(); ++from) {
      for (std::size_t at = 0; at < all.size() && !testing::Test::HasFailure(); ++at) {
        const int count = 1 + static_cast<int>(from + 2 * at) % 3;
        try_specimens(window, all[from], all[at], all[(from + at) % all.size()], count);
      }
    }
  });
}

// 72 kB of data takes more than one message or bounce buffer.
WINDOW_TEST(Derived, LongTransfersResumeInsideEveryConstructor, 2, kAllocated | kOnMalloc) {
  from_rank_zero(job, [](const Window& window, const std::vector<Specimen>& all) {
    for (std::size_t at = 0; at < all.size(); ++at) {
      try_specimens(window, all[(at + 5) % all.size()], all[at], all[(at + 11) % all.size()], 1501);
    }
  });
}

Type at_absolute_address(TypedBuffer& buffer) {
  const MPI_Aint address = address_of(buffer.start());
  return Type(MPI_Type_create_struct, 1, &buffer.count, &address, &buffer.type);
}

WINDOW_TEST(Derived, EveryConstructorFromMpiBottom, 2, kEveryFlavor) {
  from_rank_zero(job, [](const Window& window, const std::vector<Specimen>& all) {
    for (const Specimen& specimen : all) {
      SCOPED_TRACE(specimen.name);
      TypedBuffer origin(specimen.type.handle(), 2, 1);
      TypedBuffer target(MPI_INT, 2 * kIntsPerSpecimen, 2);
      TypedBuffer result(specimen.type.handle(), 2, 3);
      try_four_verbs(window, origin, {MPI_BOTTOM, 1, at_absolute_address(origin).handle()}, target,
                     result, {MPI_BOTTOM, 1, at_absolute_address(result).handle()});
    }
  });
}

// The hosts hand a freed handle straight out again, here for a type of another shape.
WINDOW_TEST(Derived, TypesAreFreedWhileInUseAndTheirHandlesReused, 2, kEveryFlavor) {
  from_rank_zero(job, [](const Window& window, const std::vector<Specimen>& /*all*/) {
    constexpr int kCount = 20000;
    const auto spaced = [](int stride) {
      return Type(MPI_Type_vector, kCount, 1, stride, MPI_INT);
    };
    for (int stride = 2; stride < 5; ++stride) {
      const Type kept = spaced(stride);
      TypedBuffer origin(kept.handle(), 1, 1);
      TypedBuffer target(kept.handle(), 1, 2);
      TypedBuffer result(kept.handle(), 1, 3);
      TypedBuffer expected = result;
      const Remote remote(window, target);

      MPI_Get_accumulate(origin.start(), 1, spaced(stride).handle(), result.start(), 1,
                         spaced(stride).handle(), 1, remote.start(), 1, spaced(stride).handle(),
                         MPI_REPLACE, window.handle());
      const std::array others{spaced(1), spaced(-1), spaced(7)};
      expected.unpack(target.packed());
      target.unpack(origin.packed());
      EXPECT_TRUE(remote.agrees()) << stride;
      EXPECT_TRUE(same_bytes(result.bytes, expected.bytes)) << stride;
    }
  });
}

WINDOW_TEST(Derived, MixedFieldsAtOddOffsetsArePutAndGot, 2, kEveryFlavor) {
  from_rank_zero(job, [](const Window& window, const std::vector<Specimen>& /*all*/) {
    const auto record = [](const std::array<MPI_Aint, 4>& offsets) {
      const std::array lengths{3, 1, 2, 1};
      const std::array<MPI_Datatype, 4> fields{MPI_CHAR, MPI_DOUBLE, MPI_SHORT_INT, MPI_LONG};
      return Type(MPI_Type_create_struct, 4, lengths.data(), offsets.data(), fields.data());
    };
    const Type tight = record({0, 3, 11, 27});
    const Type loose = record({41, 8, 20, -9});
    TypedBuffer origin(tight.handle(), 5, 1);
    TypedBuffer target(loose.handle(), 5, 2);
    TypedBuffer result(tight.handle(), 5, 3);
    TypedBuffer expected = result;
    const Remote remote(window, target);

    MPI_Put(origin.start(), 5, origin.type, 1, remote.start(), 5, target.type, window.handle());
    target.unpack(origin.packed());
    EXPECT_TRUE(remote.agrees());
    MPI_Get(result.start(), 5, result.type, 1, remote.start(), 5, target.type, window.handle());
    MPI_Win_flush(1, window.handle());
    expected.unpack(origin.packed());
    EXPECT_TRUE(same_bytes(result.bytes, expected.bytes));
  });
}

// As in a message, the receiving end may have room to spare.
WINDOW_TEST(Derived, TheReceivingEndMayBeLonger, 2, kEveryFlavor) {
  const Window window(job, ints({1, 2, 3, 4, 5}));
  const Type alternate(MPI_Type_vector, 3, 1, 2, MPI_INT);
  const int peer = job.next();
  const std::array sent{8, 9};
  std::vector<int> received(5);
  {
    const LockAll epoch(window);
    MPI_Put(sent.data(), 2, MPI_INT, peer, window.at(peer), 1, alternate.handle(), window.handle());
    MPI_Win_flush(peer, window.handle());
    MPI_Get(received.data(), 1, alternate.handle(), peer, window.at(peer), 2, MPI_INT,
            window.handle());
  }
  EXPECT_TRUE(same_bytes(ints(received), ints({8, 0, 2, 0, 0})));
  EXPECT_TRUE(window.holds(ints({8, 2, 9, 4, 5})));
}

// Its gaps may cover memory that is not attached.
WINDOW_TEST(Derived, OneTargetTypeOfAddressesSpansSeveralRegions, 2, kDynamic) {
  const Window window(job, ints({1, 2, 3, 4, 5}));
  MPI_Win_detach(window.handle(), window.base());
  MPI_Win_attach(window.handle(), window.base(), 4);
  MPI_Win_attach(window.handle(), window.base() + 12, 8);
  job.barrier();
  const int peer = job.next();
  const std::array addresses{window.at(peer, 16), window.at(peer, 0)};
  const Type ends(MPI_Type_create_hindexed_block, 2, 1, addresses.data(), MPI_INT);
  const std::array sent{8, 9};
  {
    const LockAll epoch(window);
    MPI_Put(sent.data(), 2, MPI_INT, peer, 0, 1, ends.handle(), window.handle());
    MPI_Win_flush(peer, window.handle());
    MPI_Accumulate(sent.data(), 2, MPI_INT, peer, 0, 1, ends.handle(), MPI_SUM, window.handle());
  }
  EXPECT_TRUE(window.holds(ints({18, 2, 3, 4, 16})));
}

}  // namespace
}  // namespace mpitest
