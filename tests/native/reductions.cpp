#include "reductions.hpp"

#include <array>
#include <complex>
#include <limits>
#include <optional>
#include <type_traits>

namespace plumb::test {
namespace {

template <class Value>
struct Pair {
  Value value;
  int index;
  bool operator==(const Pair&) const = default;
};

// Eight values of each type, so that 64 elements hold every pair of them. Sums and products of the
// complex ones are exact, so they do not depend on fused multiply-add.
template <class T>
struct Samples {
  static T at(std::size_t i) {
    if constexpr (std::is_floating_point_v<T>) {
      // The last needs all of T's precision.
      return i < 7 ? (T(i) - 3) * T(1.5) : 1 - std::numeric_limits<T>::epsilon() * 4;
    } else if constexpr (std::is_integral_v<T>) {
      using Limits = std::numeric_limits<T>;
      return std::array<T, 8>{T(0),          T(1),         T(6), T(-1), T(-7), T(Limits::max() / 3),
                              Limits::max(), Limits::min()}[i];
    } else {
      return T(37 * i);
    }
  }
};
template <class Part>
struct Samples<std::complex<Part>> {
  static std::complex<Part> at(std::size_t i) { return {Part(i) - 3, Part(i % 3) / 2}; }
};
template <class Value>
struct Samples<Pair<Value>> {
  static Pair<Value> at(std::size_t i) { return {Value(int(i % 3) - 1), int(i * 5 % 8) - 2}; }
};

// Empty where MPI does not define the operation.
template <class T>
std::optional<T> combined(plumb_op op, T a, T b) {
  constexpr bool kInteger = std::is_integral_v<T> && !std::is_same_v<T, bool>;
  if (op == PLUMB_NO_OP) return a;
  if (op == PLUMB_REPLACE) return b;
  if constexpr (kInteger) {
    if (op == PLUMB_SUM) return T(std::uint64_t(a) + std::uint64_t(b));
    if (op == PLUMB_PROD) return T(std::uint64_t(a) * std::uint64_t(b));
  } else if constexpr (requires { T(a / b); } && !std::is_same_v<T, bool>) {
    if (op == PLUMB_SUM) return a + b;
    if (op == PLUMB_PROD) return a * b;
  }
  if constexpr (kInteger || std::is_floating_point_v<T>) {
    if (op == PLUMB_MIN) return b < a ? b : a;
    if (op == PLUMB_MAX) return b > a ? b : a;
  }
  if constexpr (std::is_integral_v<T>) {
    if (op == PLUMB_LAND) return T(a && b);
    if (op == PLUMB_LOR) return T(a || b);
    if (op == PLUMB_LXOR) return T(!a != !b);
  }
  if constexpr (kInteger || std::is_same_v<T, std::byte>) {
    if (op == PLUMB_BAND) return T(a & b);
    if (op == PLUMB_BOR) return T(a | b);
    if (op == PLUMB_BXOR) return T(a ^ b);
  }
  if constexpr (requires { a.index; }) {
    if (op != PLUMB_MINLOC && op != PLUMB_MAXLOC) return std::nullopt;
    if (a.value == b.value) return a.index < b.index ? a : b;
    return (a.value < b.value) == (op == PLUMB_MINLOC) ? a : b;
  }
  return std::nullopt;
}

template <class T>
bool equal_values(const void* one, const void* other) {
  T a;
  T b;
  std::memcpy(&a, one, sizeof a);
  std::memcpy(&b, other, sizeof b);
  return a == b;
}

template <class T>
void add_reductions(std::vector<Reduction>& all, plumb_type type, const std::string& name) {
  for (unsigned code = PLUMB_NO_OP; code <= PLUMB_MAXLOC; ++code) {
    const auto op = static_cast<plumb_op>(code);
    if (!combined(op, T(), T())) continue;
    const Data room(kReductionCount * sizeof(T));
    Reduction made{name + " op " + std::to_string(op - PLUMB_NO_OP),
                   type,
                   op,
                   sizeof(T),
                   alignof(T),
                   equal_values<T>,
                   room,
                   room,
                   room};
    for (std::size_t i = 0; i < kReductionCount; ++i) {
      const T a = Samples<T>::at((i + 2) % 8);
      const T b = Samples<T>::at((i + i / 8 + 4) % 8);
      const T after = *combined(op, a, b);
      std::memcpy(&made.before[i * sizeof a], &a, sizeof a);
      std::memcpy(&made.operands[i * sizeof a], &b, sizeof a);
      std::memcpy(&made.after[i * sizeof a], &after, sizeof a);
    }
    all.push_back(std::move(made));
  }
}

}  // namespace

const std::vector<Reduction>& all_reductions() {
  static const auto reductions = [] {
    std::vector<Reduction> all;
    add_reductions<std::byte>(all, PLUMB_BYTE, "byte");
    add_reductions<bool>(all, PLUMB_BOOL, "bool");
    add_reductions<std::int8_t>(all, PLUMB_INT8, "int8");
    add_reductions<std::int16_t>(all, PLUMB_INT16, "int16");
    add_reductions<std::int32_t>(all, PLUMB_INT32, "int32");
    add_reductions<std::int64_t>(all, PLUMB_INT64, "int64");
    add_reductions<std::uint8_t>(all, PLUMB_UINT8, "uint8");
    add_reductions<std::uint16_t>(all, PLUMB_UINT16, "uint16");
    add_reductions<std::uint32_t>(all, PLUMB_UINT32, "uint32");
    add_reductions<std::uint64_t>(all, PLUMB_UINT64, "uint64");
    add_reductions<float>(all, PLUMB_FLOAT, "float");
    add_reductions<double>(all, PLUMB_DOUBLE, "double");
    add_reductions<long double>(all, PLUMB_LONG_DOUBLE, "long double");
    add_reductions<std::complex<float>>(all, PLUMB_FLOAT_COMPLEX, "float complex");
    add_reductions<std::complex<double>>(all, PLUMB_DOUBLE_COMPLEX, "double complex");
    add_reductions<std::complex<long double>>(all, PLUMB_LONG_DOUBLE_COMPLEX,
                                              "long double complex");
    add_reductions<Pair<float>>(all, PLUMB_FLOAT_INT, "float pair");
    add_reductions<Pair<double>>(all, PLUMB_DOUBLE_INT, "double pair");
    add_reductions<Pair<long>>(all, PLUMB_LONG_INT, "long pair");
    add_reductions<Pair<int>>(all, PLUMB_INT_INT, "int pair");
    add_reductions<Pair<short>>(all, PLUMB_SHORT_INT, "short pair");
    add_reductions<Pair<long double>>(all, PLUMB_LONG_DOUBLE_INT, "long double pair");
    return all;
  }();
  return reductions;
}

}  // namespace plumb::test
