#pragma once

// The symbols that the adapter exports, and where a call of each goes:
//
//   program --> MPI_Put --> a profiling tool behind the adapter --> PMPI_Put
//                  |                                                   |
//                  +------------------> plumb's body <-----------------+
//
// Under an MPI of another ABI, both go to the next library that defines them. Each symbol holds its
// own copy of the body behind the test of one flag, so the usual call takes no further jump.

#include <atomic>
#include <bit>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "mpi/host.hpp"

#ifndef PLUMB_MPI_EXACT_PROTOTYPES
#define PLUMB_MPI_EXACT_PROTOTYPES false
#endif

namespace plumb::mpi {

// One exported symbol. The linker gathers them in an array, so they are aligned to their size.
// Thread-safe: racing threads find the same answers, which publish nothing else.
struct alignas(32) EntryPoint {
  // The function that takes the symbol's calls, or null for the adapter's own.
  void* destination();

  const char* symbol;
  std::atomic<bool> runs_body{};
  std::atomic<void*> next{};
};

// The definition of an MPI_ name by a tool behind the adapter that goes to the host directly. Null
// if there is none.
void* bypassing_wrapper(const char* symbol);

// A call of the host's on windows that the adapter does not define, or else empty. It would reach
// the host with a stand-in handle.
std::string_view undefined_rma_call();

// Another ABI has a pointer where this one has an int, so arguments arrive and leave at full width.
// But clang's UBSan holds a caller's function pointer to the prototype, which is then mpi.h's own.
template <class T>
using Widened = std::conditional_t<!PLUMB_MPI_EXACT_PROTOTYPES && std::is_integral_v<T> &&
                                       sizeof(T) < sizeof(void*),
                                   std::intptr_t, T>;

template <class Function>
struct Signature;

template <class Result, class... Parameters>
struct Signature<Result(Parameters...)> {
  using Returned = Result;
  template <std::size_t kIndex>
  using Parameter = std::tuple_element_t<kIndex, std::tuple<Parameters...>>;
};

template <EntryPoint& kEntry, auto kOwn, class... Arguments>
[[gnu::noinline]] auto detour(Arguments... arguments) {
  void* other = kEntry.next.load(std::memory_order_relaxed);
  if (other == nullptr) other = kEntry.destination();
  return (other != nullptr ? std::bit_cast<decltype(kOwn)>(other) : kOwn)(arguments...);
}

}  // namespace plumb::mpi

// PLUMB_EACH(f, x, a, b, c) is f(x, 0), f(x, 1), f(x, 2).
#define PLUMB_EACH(f, x, ...)                                                              \
  PLUMB_FOURTEENTH(__VA_ARGS__ __VA_OPT__(, ) PLUMB_EACH_13, PLUMB_EACH_12, PLUMB_EACH_11, \
                   PLUMB_EACH_10, PLUMB_EACH_9, PLUMB_EACH_8, PLUMB_EACH_7, PLUMB_EACH_6,  \
                   PLUMB_EACH_5, PLUMB_EACH_4, PLUMB_EACH_3, PLUMB_EACH_2, PLUMB_EACH_1,   \
                   PLUMB_EACH_0, )                                                         \
  (f, x)
#define PLUMB_FOURTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, chosen, ...) chosen
#define PLUMB_EACH_0(f, x)
#define PLUMB_EACH_1(f, x) f(x, 0)
#define PLUMB_EACH_2(f, x) PLUMB_EACH_1(f, x), f(x, 1)
#define PLUMB_EACH_3(f, x) PLUMB_EACH_2(f, x), f(x, 2)
#define PLUMB_EACH_4(f, x) PLUMB_EACH_3(f, x), f(x, 3)
#define PLUMB_EACH_5(f, x) PLUMB_EACH_4(f, x), f(x, 4)
#define PLUMB_EACH_6(f, x) PLUMB_EACH_5(f, x), f(x, 5)
#define PLUMB_EACH_7(f, x) PLUMB_EACH_6(f, x), f(x, 6)
#define PLUMB_EACH_8(f, x) PLUMB_EACH_7(f, x), f(x, 7)
#define PLUMB_EACH_9(f, x) PLUMB_EACH_8(f, x), f(x, 8)
#define PLUMB_EACH_10(f, x) PLUMB_EACH_9(f, x), f(x, 9)
#define PLUMB_EACH_11(f, x) PLUMB_EACH_10(f, x), f(x, 10)
#define PLUMB_EACH_12(f, x) PLUMB_EACH_11(f, x), f(x, 11)
#define PLUMB_EACH_13(f, x) PLUMB_EACH_12(f, x), f(x, 12)

#define PLUMB_PARAMETER_TYPE(body, index) Signature<decltype(body)>::Parameter<index>
#define PLUMB_WIDE_PARAMETER(body, index) Widened<PLUMB_PARAMETER_TYPE(body, index)> argument##index
#define PLUMB_WIDE_ARGUMENT(body, index) argument##index
#define PLUMB_ARGUMENT(body, index) static_cast<PLUMB_PARAMETER_TYPE(body, index)>(argument##index)

// Exports the function `body` as `symbol`. One more argument follows for each of its parameters.
// The hidden name is the only way to the adapter's own definition, since a tool may have the other.
#define PLUMB_EXPORT(symbol, body, ...)                                                           \
  [[gnu::used, gnu::section("plumb_entry_points")]] constinit EntryPoint entry_##symbol{#symbol}; \
  extern "C" Signature<decltype(body)>::Returned own_##symbol(                                    \
      PLUMB_EACH(PLUMB_WIDE_PARAMETER, body, __VA_ARGS__)) {                                      \
    if (!entry_##symbol.runs_body.load(std::memory_order_relaxed)) [[unlikely]] {                 \
      return detour<entry_##symbol, own_##symbol>(                                                \
          PLUMB_EACH(PLUMB_WIDE_ARGUMENT, body, __VA_ARGS__));                                    \
    }                                                                                             \
    return body(PLUMB_EACH(PLUMB_ARGUMENT, body, __VA_ARGS__));                                   \
  }                                                                                               \
  extern "C" [[gnu::visibility("default"),                                                        \
               gnu::alias("own_" #symbol)]] decltype(own_##symbol) exported_##symbol asm(#symbol)

// Begins the definition of MPI_name and PMPI_name. The first line checks it against mpi.h.
#define PLUMB_ENTRY(name, ...)                                   \
  extern "C" int PMPI_##name(__VA_ARGS__);                       \
  [[gnu::always_inline]] inline int body_of_##name(__VA_ARGS__); \
  PLUMB_EXPORT(MPI_##name, body_of_##name, __VA_ARGS__);         \
  PLUMB_EXPORT(PMPI_##name, body_of_##name, __VA_ARGS__);        \
  inline int body_of_##name(__VA_ARGS__)
