#include "harness/arithmetic.hpp"

#include <type_traits>

#include "harness/bytes.hpp"

namespace mpitest {
namespace {

// Fortran's REAL*16, which is not long double on x86.
#ifdef __SIZEOF_FLOAT128__
using Quad = __float128;
#else
using Quad = long double;
#endif

template <class T>
Field field_of(std::size_t offset = 0) {
  if (std::is_same_v<T, long double>) return {Format::long_double, sizeof(T), offset};
  if (!std::is_integral_v<T>) return {Format::real, sizeof(T), offset};
  return {std::is_signed_v<T> ? Format::signed_integer : Format::unsigned_integer, sizeof(T),
          offset};
}

template <class T>
Predefined scalar(const char* name, MPI_Datatype handle, TypeGroup group) {
  return {name, handle, group, sizeof(T), alignof(T), {field_of<T>()}};
}

template <class First, class Second = First>
Predefined two_fields(const char* name, MPI_Datatype handle, TypeGroup group) {
  struct Both {
    First first;
    Second second;
  };
  const std::vector fields{field_of<First>(), field_of<Second>(offsetof(Both, second))};
  return {name, handle, group, sizeof(Both), alignof(Both), fields};
}

template <class Constructor, class... Precision>
MPI_Datatype fortran_kind(Constructor construct, Precision... precision) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  construct(precision..., &type);
  return type;
}

#define NAMED(handle) #handle, handle

std::vector<Predefined> list_predefined_types() {
  return {
      scalar<char>(NAMED(MPI_CHAR), kText),
      scalar<wchar_t>(NAMED(MPI_WCHAR), kText),
      scalar<char>(NAMED(MPI_CHARACTER), kText),
      scalar<unsigned char>(NAMED(MPI_BYTE), kByte),

      scalar<signed char>(NAMED(MPI_SIGNED_CHAR), kCInteger),
      scalar<unsigned char>(NAMED(MPI_UNSIGNED_CHAR), kCInteger),
      scalar<short>(NAMED(MPI_SHORT), kCInteger),
      scalar<unsigned short>(NAMED(MPI_UNSIGNED_SHORT), kCInteger),
      scalar<int>(NAMED(MPI_INT), kCInteger),
      scalar<unsigned>(NAMED(MPI_UNSIGNED), kCInteger),
      scalar<long>(NAMED(MPI_LONG), kCInteger),
      scalar<unsigned long>(NAMED(MPI_UNSIGNED_LONG), kCInteger),
      scalar<long long>(NAMED(MPI_LONG_LONG), kCInteger),
      scalar<unsigned long long>(NAMED(MPI_UNSIGNED_LONG_LONG), kCInteger),
      scalar<std::int8_t>(NAMED(MPI_INT8_T), kCInteger),
      scalar<std::int16_t>(NAMED(MPI_INT16_T), kCInteger),
      scalar<std::int32_t>(NAMED(MPI_INT32_T), kCInteger),
      scalar<std::int64_t>(NAMED(MPI_INT64_T), kCInteger),
      scalar<std::uint8_t>(NAMED(MPI_UINT8_T), kCInteger),
      scalar<std::uint16_t>(NAMED(MPI_UINT16_T), kCInteger),
      scalar<std::uint32_t>(NAMED(MPI_UINT32_T), kCInteger),
      scalar<std::uint64_t>(NAMED(MPI_UINT64_T), kCInteger),

      scalar<MPI_Aint>(NAMED(MPI_AINT), kOtherInteger),
      scalar<MPI_Offset>(NAMED(MPI_OFFSET), kOtherInteger),
      scalar<MPI_Count>(NAMED(MPI_COUNT), kOtherInteger),
      scalar<int>(NAMED(MPI_INTEGER), kOtherInteger),
      scalar<std::int8_t>(NAMED(MPI_INTEGER1), kOtherInteger),
      scalar<std::int16_t>(NAMED(MPI_INTEGER2), kOtherInteger),
      scalar<std::int32_t>(NAMED(MPI_INTEGER4), kOtherInteger),
      scalar<std::int64_t>(NAMED(MPI_INTEGER8), kOtherInteger),
      scalar<std::int64_t>(NAMED(fortran_kind(MPI_Type_create_f90_integer, 15)), kOtherInteger),

      scalar<float>(NAMED(MPI_FLOAT), kFloating),
      scalar<double>(NAMED(MPI_DOUBLE), kFloating),
      scalar<long double>(NAMED(MPI_LONG_DOUBLE), kFloating),
      scalar<float>(NAMED(MPI_REAL), kFloating),
      scalar<double>(NAMED(MPI_DOUBLE_PRECISION), kFloating),
      scalar<float>(NAMED(MPI_REAL4), kFloating),
      scalar<double>(NAMED(MPI_REAL8), kFloating),
      scalar<Quad>(NAMED(MPI_REAL16), kFloating),
      scalar<double>(NAMED(fortran_kind(MPI_Type_create_f90_real, 12, 100)), kFloating),

      two_fields<float>(NAMED(MPI_C_FLOAT_COMPLEX), kComplex),
      two_fields<double>(NAMED(MPI_C_DOUBLE_COMPLEX), kComplex),
      two_fields<long double>(NAMED(MPI_C_LONG_DOUBLE_COMPLEX), kComplex),
      two_fields<float>(NAMED(MPI_CXX_FLOAT_COMPLEX), kComplex),
      two_fields<double>(NAMED(MPI_CXX_DOUBLE_COMPLEX), kComplex),
      two_fields<long double>(NAMED(MPI_CXX_LONG_DOUBLE_COMPLEX), kComplex),
      two_fields<float>(NAMED(MPI_COMPLEX), kComplex),
      two_fields<double>(NAMED(MPI_DOUBLE_COMPLEX), kComplex),
      two_fields<float>(NAMED(MPI_COMPLEX8), kComplex),
      two_fields<double>(NAMED(MPI_COMPLEX16), kComplex),
      two_fields<Quad>(NAMED(MPI_COMPLEX32), kComplex),
      two_fields<float>(NAMED(fortran_kind(MPI_Type_create_f90_complex, 5, 20)), kComplex),

      scalar<bool>(NAMED(MPI_C_BOOL), kLogical),
      scalar<bool>(NAMED(MPI_CXX_BOOL), kLogical),
      scalar<int>(NAMED(MPI_LOGICAL), kLogical),

      two_fields<float, int>(NAMED(MPI_FLOAT_INT), kPair),
      two_fields<double, int>(NAMED(MPI_DOUBLE_INT), kPair),
      two_fields<long, int>(NAMED(MPI_LONG_INT), kPair),
      two_fields<int>(NAMED(MPI_2INT), kPair),
      two_fields<short, int>(NAMED(MPI_SHORT_INT), kPair),
      two_fields<long double, int>(NAMED(MPI_LONG_DOUBLE_INT), kPair),
      two_fields<float>(NAMED(MPI_2REAL), kPair),
      two_fields<double>(NAMED(MPI_2DOUBLE_PRECISION), kPair),
      two_fields<int>(NAMED(MPI_2INTEGER), kPair),
  };
}

std::uint64_t reduce_integers(MPI_Op op, bool is_signed, std::uint64_t a, std::uint64_t b) {
  const bool less = is_signed ? static_cast<std::int64_t>(a) < static_cast<std::int64_t>(b) : a < b;
  if (op == MPI_SUM) return a + b;
  if (op == MPI_PROD) return a * b;
  if (op == MPI_MIN) return less ? a : b;
  if (op == MPI_MAX) return less ? b : a;
  if (op == MPI_BAND) return a & b;
  if (op == MPI_BOR) return a | b;
  if (op == MPI_BXOR) return a ^ b;
  if (op == MPI_LAND) return a != 0 && b != 0 ? 1 : 0;
  if (op == MPI_LOR) return a != 0 || b != 0 ? 1 : 0;
  return (a != 0) != (b != 0) ? 1 : 0;
}

long double reduce_reals(MPI_Op op, long double a, long double b) {
  if (op == MPI_SUM) return a + b;
  if (op == MPI_PROD) return a * b;
  return (op == MPI_MIN) == (a < b) ? a : b;
}

void replace_fields(const Predefined& type, const unsigned char* operand, unsigned char* cell) {
  for (const Field& field : type.fields) {
    std::memcpy(cell + field.offset, operand + field.offset, field.size);
  }
}

void reduce_two_fields(const Predefined& type, MPI_Op op, const unsigned char* operand,
                       unsigned char* cell) {
  const Field& first = type.fields[0];
  const Field& second = type.fields[1];
  const long double a = first.number(operand);
  const long double b = second.number(operand);
  const long double c = first.number(cell);
  const long double d = second.number(cell);
  if (type.group == kComplex) {
    first.set_number(cell, op == MPI_SUM ? a + c : a * c - b * d);
    second.set_number(cell, op == MPI_SUM ? b + d : a * d + b * c);
  } else if (a == c ? b < d : (op == MPI_MINLOC) == (a < c)) {
    replace_fields(type, operand, cell);
  }
}

}  // namespace

std::uint64_t Field::bits(const unsigned char* element) const {
  const unsigned char* const from = element + offset;
  const std::uint64_t value = size == 1   ? *from
                              : size == 2 ? load<std::uint16_t>(from)
                              : size == 4 ? load<std::uint32_t>(from)
                                          : load<std::uint64_t>(from);
  const std::uint64_t sign = std::uint64_t{1} << (8 * size - 1);
  return format == Format::signed_integer ? (value ^ sign) - sign : value;
}

void Field::set_bits(unsigned char* element, std::uint64_t bits) const {
  unsigned char* const to = element + offset;
  if (size == 1) store(to, static_cast<std::uint8_t>(bits));
  if (size == 2) store(to, static_cast<std::uint16_t>(bits));
  if (size == 4) store(to, static_cast<std::uint32_t>(bits));
  if (size == 8) store(to, bits);
}

long double Field::number(const unsigned char* element) const {
  const unsigned char* const from = element + offset;
  if (format == Format::signed_integer) return static_cast<std::int64_t>(bits(element));
  if (format == Format::unsigned_integer) return bits(element);
  if (format == Format::long_double) return load<long double>(from);
  if (size == sizeof(float)) return load<float>(from);
  if (size == sizeof(double)) return load<double>(from);
  return static_cast<long double>(load<Quad>(from));
}

void Field::set_number(unsigned char* element, long double number) const {
  unsigned char* const to = element + offset;
  if (integral()) return set_bits(element, static_cast<std::int64_t>(number));
  if (format == Format::long_double) return store(to, number);
  if (size == sizeof(float)) return store(to, static_cast<float>(number));
  if (size == sizeof(double)) return store(to, static_cast<double>(number));
  store(to, static_cast<Quad>(number));
}

const std::vector<Predefined>& predefined_types() {
  static const std::vector<Predefined> types = [] {
    std::vector<Predefined> all = list_predefined_types();
    // A host may lack an optional type. conda-forge's Open MPI 5 gives MPI_COMPLEX32 no size.
    std::erase_if(all, [](const Predefined& type) {
      int size = 0;
      if (type.handle != MPI_DATATYPE_NULL) MPI_Type_size(type.handle, &size);
      return size == 0;
    });
    return all;
  }();
  return types;
}

const std::vector<Reduction>& reductions() {
  constexpr unsigned kInteger = kCInteger | kOtherInteger;
  static const std::vector<Reduction> all{
      {NAMED(MPI_REPLACE), ~0U},
      {NAMED(MPI_NO_OP), ~0U},
      {NAMED(MPI_SUM), kInteger | kFloating | kComplex},
      {NAMED(MPI_PROD), kInteger | kFloating | kComplex},
      {NAMED(MPI_MIN), kInteger | kFloating},
      {NAMED(MPI_MAX), kInteger | kFloating},
      {NAMED(MPI_LAND), kCInteger | kLogical},
      {NAMED(MPI_LOR), kCInteger | kLogical},
      {NAMED(MPI_LXOR), kCInteger | kLogical},
      {NAMED(MPI_BAND), kInteger | kByte},
      {NAMED(MPI_BOR), kInteger | kByte},
      {NAMED(MPI_BXOR), kInteger | kByte},
      {NAMED(MPI_MINLOC), kPair},
      {NAMED(MPI_MAXLOC), kPair},
  };
  return all;
}

void reduce(const Predefined& type, MPI_Op op, const unsigned char* operand, unsigned char* cell) {
  if (op == MPI_NO_OP) return;
  if (op == MPI_REPLACE) return replace_fields(type, operand, cell);
  if (type.fields.size() == 2) return reduce_two_fields(type, op, operand, cell);
  const Field& field = type.fields[0];
  if (field.integral()) {
    const bool is_signed = field.format == Format::signed_integer;
    field.set_bits(cell, reduce_integers(op, is_signed, field.bits(operand), field.bits(cell)));
  } else {
    field.set_number(cell, reduce_reals(op, field.number(operand), field.number(cell)));
  }
}

}  // namespace mpitest
