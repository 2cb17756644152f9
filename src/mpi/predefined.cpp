#include "mpi/predefined.hpp"

#include <initializer_list>
#include <limits>
#include <type_traits>
#include <utility>

namespace plumb::mpi {
namespace {

using core::Element;

// A Fortran type's size depends on how the host was built, so a name gives only the family.
enum class Family : std::uint8_t { signed_integer, unsigned_integer, real, complex, real_pair };

std::optional<Element> member_of(Family family, std::int64_t size) {
  const auto by_size = [size](std::initializer_list<Element> members) -> std::optional<Element> {
    for (const Element member : members) {
      if (core::info_of(member).size == size) return member;
    }
    return std::nullopt;
  };
  using enum Element;
  switch (family) {
    case Family::signed_integer:
      return by_size({int8, int16, int32, int64, int128});
    case Family::unsigned_integer:
      return by_size({uint8, uint16, uint32, uint64});
    case Family::real:
      return by_size({float32, float64, float128});
    case Family::complex:
      return by_size({complex32, complex64, complex128});
    case Family::real_pair:
      return by_size({float_float, double_double});
  }
  return std::nullopt;
}

std::optional<Element> if_sized(Element element, bool size_fits) {
  return size_fits ? std::optional(element) : std::nullopt;
}

bool among(MPI_Datatype type, std::initializer_list<MPI_Datatype> types) {
  return std::find(types.begin(), types.end(), type) != types.end();
}

// The types whose representation C fixes.
std::optional<Element> element_of_c_type(MPI_Datatype type) {
  using enum Element;
  const std::initializer_list<std::pair<MPI_Datatype, Element>> rows{
      {MPI_BYTE, byte},
      {MPI_PACKED, byte},
      {MPI_C_BOOL, boolean},
      {MPI_CXX_BOOL, boolean},
      {MPI_CHAR, std::is_signed_v<char> ? int8 : uint8},
      {MPI_WCHAR, std::is_signed_v<wchar_t> ? int32 : uint32},
      {MPI_LONG_DOUBLE, long_double},
      {MPI_C_LONG_DOUBLE_COMPLEX, complex_long_double},
      {MPI_CXX_LONG_DOUBLE_COMPLEX, complex_long_double},
      {MPI_FLOAT_INT, float_int},
      {MPI_DOUBLE_INT, double_int},
      {MPI_LONG_INT, long_int},
      {MPI_2INT, int_int},
      {MPI_SHORT_INT, short_int},
      {MPI_LONG_DOUBLE_INT, long_double_int}};
  for (const auto& [handle, element] : rows) {
    if (handle == type) return element;
  }
  return std::nullopt;
}

// Open MPI defines these names only if its Fortran compiler has the types.
std::optional<Family> family_of_optional_type(MPI_Datatype type) {
  const std::initializer_list<std::pair<MPI_Datatype, Family>> rows{
#ifdef MPI_INTEGER1
      {MPI_INTEGER1, Family::signed_integer},
      {MPI_INTEGER2, Family::signed_integer},
      {MPI_INTEGER4, Family::signed_integer},
      {MPI_INTEGER8, Family::signed_integer},
#endif
#ifdef MPI_INTEGER16
      {MPI_INTEGER16, Family::signed_integer},
#endif
#ifdef MPI_LOGICAL1
      {MPI_LOGICAL1, Family::signed_integer},
      {MPI_LOGICAL2, Family::signed_integer},
      {MPI_LOGICAL4, Family::signed_integer},
      {MPI_LOGICAL8, Family::signed_integer},
#endif
#ifdef MPI_REAL4
      {MPI_REAL4, Family::real},
      {MPI_REAL8, Family::real},
      {MPI_COMPLEX8, Family::complex},
      {MPI_COMPLEX16, Family::complex},
#endif
#ifdef MPI_REAL16
      {MPI_REAL16, Family::real},
      {MPI_COMPLEX32, Family::complex},
#endif
  };
  for (const auto& [handle, family] : rows) {
    if (handle == type) return family;
  }
  return std::nullopt;
}

std::optional<Family> family_of(MPI_Datatype type) {
  if (among(type, {MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT8_T,
                   MPI_INT16_T, MPI_INT32_T, MPI_INT64_T, MPI_AINT, MPI_OFFSET, MPI_COUNT,
                   MPI_INTEGER, MPI_LOGICAL, MPI_CHARACTER})) {
    return Family::signed_integer;
  }
  if (among(type,
            {MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
             MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T})) {
    return Family::unsigned_integer;
  }
  if (among(type, {MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION})) return Family::real;
  if (among(type, {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
                   MPI_CXX_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_DOUBLE_COMPLEX})) {
    return Family::complex;
  }
  if (among(type, {MPI_2REAL, MPI_2DOUBLE_PRECISION})) return Family::real_pair;
  return family_of_optional_type(type);
}

// Whether Fortran's selected_real_kind(precision, range) fits a T. MPI_UNDEFINED is negative.
template <class T>
bool suffices(std::int64_t precision, std::int64_t range) {
  using Limits = std::numeric_limits<T>;
  return precision <= Limits::digits10 && range <= -Limits::min_exponent10;
}

}  // namespace

std::optional<Element> element_of_named(MPI_Datatype type, std::int64_t size) {
  if (const auto element = element_of_c_type(type)) return element;
  if (type == MPI_2INTEGER) return if_sized(Element::int_int, size == 2 * sizeof(int));
  if (const auto family = family_of(type)) return member_of(*family, size);
  return std::nullopt;
}

std::optional<Element> element_of_f90(int combiner, std::span<const std::int64_t> arguments,
                                      std::int64_t size) {
  if (combiner == MPI_COMBINER_F90_INTEGER) return member_of(Family::signed_integer, size);
  const bool real = combiner == MPI_COMBINER_F90_REAL;
  // On x86 the extended and the quadruple kind have the same size.
  if (!suffices<double>(arguments[0], arguments[1]) &&
      suffices<long double>(arguments[0], arguments[1])) {
    const Element extended = real ? Element::long_double : Element::complex_long_double;
    return if_sized(extended, core::info_of(extended).size == size);
  }
  return member_of(real ? Family::real : Family::complex, size);
}

}  // namespace plumb::mpi
