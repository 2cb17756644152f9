#include "mpi/contents.hpp"

#include <utility>

namespace plumb::mpi {
namespace {

// MPICH refuses the plain queries for a type that a large-count constructor made.
#if MPI_VERSION >= 4
using ListLength = MPI_Count;
#else
using ListLength = int;
#endif

struct TypeEnvelope {
  ListLength integers = 0;
  ListLength addresses = 0;
  ListLength counts = 0;
  ListLength types = 0;
  int combiner = MPI_COMBINER_NAMED;
};

Result<TypeEnvelope> envelope_of(MPI_Datatype type) {
  TypeEnvelope e;
#if MPI_VERSION >= 4
  PLUMB_TRY(PLUMB_HOST(Type_get_envelope_c)
                .checked(type, &e.integers, &e.addresses, &e.counts, &e.types, &e.combiner));
#else
  PLUMB_TRY(PLUMB_HOST(Type_get_envelope)
                .checked(type, &e.integers, &e.addresses, &e.types, &e.combiner));
#endif
  return e;
}

// How many int arguments come before the large counts in a constructor's signature.
std::ptrdiff_t integers_before_counts(int combiner) {
  if (combiner == MPI_COMBINER_SUBARRAY) return 1;
  if (combiner == MPI_COMBINER_DARRAY) return 3;
  return 0;
}

// Only some hosts can lend a type's members.
template <class Host, class... Lists>
bool borrow_contents(MPI_Datatype type, Lists&... lists) {
  if constexpr (requires { Host::borrow_contents(type, lists...); }) {
    return Host::borrow_contents(type, lists...);
  }
  return false;
}

}  // namespace

bool is_predefined(int combiner) {
  return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_INTEGER ||
         combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX;
}

Status TypeContents::read(MPI_Datatype type) {
  PLUMB_LET(envelope, envelope_of(type));
  combiner_ = envelope.combiner;
  if (combiner_ == MPI_COMBINER_NAMED) return {};

  std::vector<int> integers(static_cast<std::size_t>(envelope.integers));
  std::vector<MPI_Aint> addresses(static_cast<std::size_t>(envelope.addresses));
  std::vector<MPI_Count> counts(static_cast<std::size_t>(envelope.counts));
  std::vector<MPI_Datatype> types(static_cast<std::size_t>(envelope.types));
#if MPI_VERSION >= 4
  PLUMB_TRY(PLUMB_HOST(Type_get_contents_c)
                .checked(type, envelope.integers, envelope.addresses, envelope.counts,
                         envelope.types, integers.data(), addresses.data(), counts.data(),
                         types.data()));
#else
  owns_items_ = !borrow_contents<Abi>(type, integers, addresses, types);
  if (owns_items_) {
    PLUMB_TRY(PLUMB_HOST(Type_get_contents)
                  .checked(type, envelope.integers, envelope.addresses, envelope.types,
                           integers.data(), addresses.data(), types.data()));
  }
#endif
  items_ = std::move(types);
  arguments_.assign(integers.begin(), integers.end());
  arguments_.insert(arguments_.end(), addresses.begin(), addresses.end());
  arguments_.insert(arguments_.begin() + integers_before_counts(combiner_), counts.begin(),
                    counts.end());
  return {};
}

TypeContents::~TypeContents() {
  if (!owns_items_) return;
  for (MPI_Datatype& item : items_) {
    const Result<TypeEnvelope> envelope = envelope_of(item);
    if (envelope.ok() && !is_predefined(envelope->combiner)) PLUMB_HOST(Type_free)(&item);
  }
}

bool members_are_copies() {
  MPI_Datatype member{};
  MPI_Datatype whole{};
  if (PLUMB_HOST(Type_contiguous)(2, MPI_BYTE, &member) != MPI_SUCCESS) return true;
  bool copies = true;
  if (PLUMB_HOST(Type_contiguous)(2, member, &whole) == MPI_SUCCESS) {
    if (TypeContents contents; contents.read(whole).ok()) copies = contents.items()[0] != member;
    PLUMB_HOST(Type_free)(&whole);
  }
  PLUMB_HOST(Type_free)(&member);
  return copies;
}

}  // namespace plumb::mpi
