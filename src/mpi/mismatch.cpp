#include "mpi/mismatch.hpp"

#include <array>
#include <bit>
#include <optional>
#include <vector>

#include "base/bytes.hpp"
#include "datatype/cursor.hpp"
#include "kernels/copy.hpp"

namespace plumb::mpi {
namespace {

using core::Element;
using core::Footprint;
using core::Layout;
using core::LayoutPtr;
using core::Op;
using core::Operation;
using core::Shape;
using core::Verb;

// What is done to the target's data.
struct Arithmetic {
  Element element = Element::byte;
  Op op = Op::replace;
};

bool is_integer(Element element) {
  return core::supports(element, Op::sum) && core::supports(element, Op::band);
}

bool is_bitwise(Op op) { return op == Op::band || op == Op::bor || op == Op::bxor; }

// On 0 and 1 every reduction is a logical one.
Op op_for_booleans(Op op) {
  if (op == Op::sum || op == Op::max || op == Op::bor) return Op::lor;
  if (op == Op::prod || op == Op::min || op == Op::band) return Op::land;
  return op == Op::bxor ? Op::lxor : op;
}

bool is_xor_of_reals(Arithmetic arithmetic) {
  return arithmetic.op == Op::lxor &&
         (arithmetic.element == Element::float32 || arithmetic.element == Element::float64);
}

// Whether an operand's bytes mean the same when they are read as the target's elements.
bool reads_as(std::optional<Element> operand, Element target, Op op) {
  if (operand == target || operand == Element::byte || is_bitwise(op)) return true;
  return operand && is_integer(*operand) && is_integer(target) &&
         core::info_of(*operand).size == core::info_of(target).size;
}

// `sent` and `fetched` are bytes.
std::optional<Arithmetic> arithmetic_of(const Operation& operation, std::uint64_t sent,
                                        std::uint64_t fetched) {
  if (operation.verb == Verb::put || operation.verb == Verb::get) return Arithmetic{};
  const std::optional<Element> target = operation.target.layout->element();
  const bool whole_elements = target && !core::info_of(*target).padded &&
                              sent % core::info_of(*target).size == 0 &&
                              (fetched <= sent || fetched % core::info_of(*target).size == 0);
  if (sent == 0 || operation.op == Op::replace) {
    return Arithmetic{whole_elements ? *target : Element::byte, operation.op};
  }
  if (!whole_elements) return std::nullopt;
  const Arithmetic arithmetic{
      .element = *target == Element::byte ? Element::uint8 : *target,
      .op = *target == Element::boolean ? op_for_booleans(operation.op) : operation.op};
  const bool defined =
      (core::supports(arithmetic.element, arithmetic.op) || is_xor_of_reals(arithmetic)) &&
      reads_as(operation.source_shape.layout->element(), arithmetic.element, operation.op);
  return defined ? std::optional(arithmetic) : std::nullopt;
}

Shape adjacent(std::uint64_t bytes, Element element) {
  return {&Layout::of(element), bytes / core::info_of(element).size};
}

// The first `bytes` of a shape's data, as elements, which its blocks do not cut.
Result<LayoutPtr> prefix_of(Shape shape, std::uint64_t bytes, Element element) {
  const LayoutPtr item = Layout::of(element).shared_from_this();
  std::vector<core::LayoutPart> parts;
  for (core::Cursor cursor(shape); bytes != 0;) {
    const core::Run run = cursor.next(bytes);
    parts.push_back({run.offset, run.count, run.stride, run.block / item->size(), item});
    bytes -= run.bytes();
  }
  return Layout::make(parts, 0);
}

// Runs `operation` on the first `bytes` of its target, with adjacent elements at the origin.
Status issue_on_prefix(core::Window& window, Operation operation, std::uint64_t bytes,
                       Element element) {
  PLUMB_LET(target, prefix_of(operation.target, bytes, element));
  operation.target = {target.get(), 1};
  operation.source_shape = operation.result_shape = adjacent(bytes, element);
  return window.issue_and_wait(operation);
}

// The core has no such reduction, so each element takes a loop of compare-and-swap. `values` holds
// what a fetch has found there, and gets what the update found.
template <class Real, class Bits>
Status xor_reals(core::Window& window, Operation swap, Element element, core::ConstBytes operands,
                 core::Bytes values) {
  core::Cursor cursor(swap.target);
  swap.verb = Verb::compare_and_swap;
  swap.source_shape = swap.result_shape = adjacent(sizeof(Bits), element);
  for (std::size_t done = 0; done < operands.size(); done += sizeof(Bits)) {
    const std::array part{core::LayoutPart{.offset = cursor.next(sizeof(Bits)).offset,
                                           .item = Layout::of(element).shared_from_this()}};
    PLUMB_LET(cell, Layout::make(part, 0));
    const bool operand = core::load_cell<Real>(&operands[done]) != 0;
    Bits expected = 0;
    Real wanted = 0;
    swap.target = {cell.get(), 1};
    swap.source = &wanted;
    swap.compare = &expected;
    swap.result = &values[done];
    do {
      expected = core::load_cell<Bits>(swap.result);
      wanted = (std::bit_cast<Real>(expected) != 0) != operand ? 1 : 0;
      PLUMB_TRY(window.issue_and_wait(swap));
    } while (core::load_cell<Bits>(swap.result) != expected);
  }
  return {};
}

// As in the core, a null buffer is fine with absolute addresses.
Status require_buffer(const void* buffer, const Footprint& data) {
  constexpr std::int64_t kLowestAddress = 4096;
  if (buffer != nullptr || data.bytes == 0 || data.first >= kLowestAddress) return {};
  return fail(Code::buffer, "the buffer for {} bytes is NULL", data.bytes);
}

// The origin's data passes through buffers of its own, so that any type can meet any other.
Status issue_staged(core::Window& window, const Operation& operation, Arithmetic arithmetic,
                    std::uint64_t sent, std::uint64_t fetched) {
  std::vector<std::byte> operands(sent);
  if (sent != 0) {
    core::Cursor cursor(operation.source_shape);
    core::pack(operands, operation.source, cursor);
  }
  const bool swaps = is_xor_of_reals(arithmetic);
  const bool only_sends = operation.verb == Verb::put || operation.verb == Verb::accumulate;
  std::vector<std::byte> results(only_sends && !swaps ? 0 : std::max(sent, fetched));
  Operation staged = operation;
  staged.op = arithmetic.op;
  staged.source = operands.data();
  staged.result = results.data();
  // All that is touched is fetched first, so that a refusal comes before any change.
  if (fetched > sent || sent == 0 || swaps) {
    Operation fetch = staged;
    fetch.verb = operation.verb == Verb::get ? Verb::get : Verb::get_accumulate;
    fetch.op = Op::no_op;
    PLUMB_TRY(issue_on_prefix(window, fetch, results.size(), arithmetic.element));
  }
  if (swaps && arithmetic.element == Element::float32) {
    PLUMB_TRY(
        (xor_reals<float, std::uint32_t>(window, staged, Element::uint32, operands, results)));
  } else if (swaps) {
    PLUMB_TRY(
        (xor_reals<double, std::uint64_t>(window, staged, Element::uint64, operands, results)));
  } else if (sent != 0) {
    PLUMB_TRY(issue_on_prefix(window, staged, sent, arithmetic.element));
  }
  if (fetched != 0) {
    core::Cursor cursor(operation.result_shape);
    core::unpack(operation.result, cursor, {results.data(), fetched});
  }
  return {};
}

}  // namespace

Status issue_mismatched(core::Window& window, const Operation& operation, Status refusal) {
  const Code code = refusal.code();
  // In a dynamic window, this code may tell of an earlier operation.
  const bool out_of_range = code == Code::range && window.flavor() != core::Flavor::dynamic;
  if (code != Code::count && code != Code::type && code != Code::op && !out_of_range) {
    return refusal;
  }
  if (operation.verb == Verb::compare_and_swap) return refusal;
  PLUMB_LET(target, core::measure(operation.target));
  PLUMB_LET(source, core::measure(operation.source_shape));
  PLUMB_LET(result, core::measure(operation.result_shape));
  // Some hosts cut an origin that is longer than the target, and others write all of it.
  if (target.bytes != 0 && source.bytes > target.bytes) return refusal;
  const std::uint64_t sent = std::min(source.bytes, target.bytes);
  const std::uint64_t fetched = std::min(result.bytes, target.bytes);
  // Only the part of the target that is never touched may lie outside the window.
  if (out_of_range && std::max(sent, fetched) == target.bytes) return refusal;

  const std::optional<Arithmetic> arithmetic =
      target.bytes == 0 ? Arithmetic{.op = operation.op} : arithmetic_of(operation, sent, fetched);
  if (!arithmetic) return refusal;
  PLUMB_TRY(require_buffer(operation.source, source));
  PLUMB_TRY(require_buffer(operation.result, result));
  PLUMB_TRY(issue_staged(window, operation, *arithmetic, sent, fetched));
  window.note(core::Violation::mismatched_operation);
  return {};
}

Status swap_bits(core::Window& window, const Operation& operation) {
  PLUMB_LET(data, core::measure(operation.target));
  for (const Element element :
       {Element::uint8, Element::uint16, Element::uint32, Element::uint64, Element::int128}) {
    if (data.bytes != core::info_of(element).size || !data.contiguous || data.first != 0) continue;
    Operation swap = operation;
    swap.target = swap.source_shape = swap.result_shape = adjacent(data.bytes, element);
    PLUMB_TRY(window.issue(swap));
    window.note(core::Violation::mismatched_operation);
    return {};
  }
  return fail(Code::type,
              "compare-and-swap takes 1, 2, 4, 8 or 16 adjacent bytes at the start of its buffer, "
              "but the datatype has {} bytes from offset {} to {}",
              data.bytes, data.first, data.end);
}

}  // namespace plumb::mpi
