// Misuse of plumb.hpp. With MISUSE defined, each must fail with the message in its comment; without
// it, the file must compile.

#include <array>
#include <complex>
#include <plumb/plumb.hpp>
#include <string>
#include <vector>

struct Point {
  double x;
  double y;
};
struct Page {
  std::array<char, 65> bytes;
};
struct Padded {
  double value;
  char more;
};
template <>
inline constexpr plumb_type plumb::element_type<Padded> = PLUMB_DOUBLE;

void use(const plumb::team& team, const plumb::window<double>& reals,
         const plumb::window<Point>& points, const plumb::window<std::complex<float>>& complexes) {
  double real = 0;
  const Point point{};
  const std::complex<float> complex;
  reals.accumulate(0, 0, real, plumb::max);
  points.put(0, 0, point);
  complexes.accumulate(0, 0, complex, plumb::prod);
  team.broadcast(0, real);
  reals.put(0, 0, 1);
  points.put(0, 0, std::array<Point, 4>());
  reals.atomic(0, 0) += 1.5;
#ifdef MISUSE
  plumb::window<std::string> a;                // must be trivially copyable
  plumb::window<int*> b;                       // a pointer means nothing in another process
  plumb::window<Padded> c;                     // must have the size, and at least the alignment
  plumb::allocator<char, 48> d;                // an alignment is a power of two
  points.accumulate(0, 0, point, plumb::sum);  // need an arithmetic, complex or
  reals.accumulate(0, 0, real, plumb::bxor);   // not defined for this element type
  complexes.accumulate(0, 0, complex, plumb::min);  // not defined for this element type
  reals.accumulate(0, 0, real, plumb::no_op);       // no_op is only for get_accumulate
  reals.compare_and_swap(0, 0, real, real, real);   // needs an integer, bool or std::byte
  reals.get(0, 0, 1.5);                             // a buffer cannot be a temporary
  plumb::window<Page>().put(0, 0, Page());          // a buffer cannot be a temporary
  reals.put(0, 0, std::array<double, 9>());         // a buffer cannot be a temporary
  plumb::layout<double>::strided(1, 1, 1).over(std::array{1.5});  // refers to the memory
  reals.atomic(0, 0).fetch_or(1);  // not defined for this element type
  Point seen{};
  points.atomic(0, 0).compare_exchange_strong(seen, point);  // a type of 1, 2, 4 or 8 bytes
  points.put(0, 0, std::vector<Point>(2));                   // a buffer cannot be a temporary
  team.broadcast(0, 1);                                      // cannot be a temporary
  (void)team.all_reduce(real, plumb::replace);               // are not reductions
  (void)team.all_gather(std::array<std::vector<int>, 1>());  // must be trivially copyable
#endif
}
