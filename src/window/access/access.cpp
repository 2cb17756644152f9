#include "window/access/access.hpp"

#include <array>

namespace plumb::core {
namespace {

constexpr std::array<std::string_view, 5> kVerbNames{"put", "get", "accumulate", "get-accumulate",
                                                     "compare-and-swap"};

[[gnu::always_inline]] inline Status describe_end(const void* base, Shape shape, bool elementwise,
                                                  End& end) {
  if (shape.count == 0) return {};
  if (shape.layout == nullptr) return fail(Code::type, "data has a count but no datatype");
  if (elementwise) shape.layout = &shape.layout->elementwise();
  end.base = pointer_to(address_of(base));
  end.shape = shape;
  end.footprint = shape.layout->footprint();
  if (!end.footprint.repeat(shape.count, shape.layout->extent())) return shape_overflows(shape);
  return {};
}

// Most calls have one shape at all their ends.
[[gnu::always_inline]] inline Status describe_origin_end(const void* base, Shape shape,
                                                         const Operation& operation,
                                                         const Access& access, End& end) {
  if (shape.layout != operation.target.layout || shape.count != operation.target.count) {
    return describe_end(base, shape, access.is_atomic(), end);
  }
  end = access.target;
  end.base = pointer_to(address_of(base));
  return {};
}

// A null base is fine with absolute addresses, and those are never in the first page.
bool lacks_buffer(const End& end) {
  constexpr std::int64_t kLowestAddress = 4096;
  return end.base == nullptr && end.footprint.bytes != 0 && end.footprint.first < kLowestAddress;
}

Status does_not_fit(Verb verb, std::string_view from, const End& data, std::string_view into,
                    const End& room) {
  return fail(Code::count,
              "{}: the {} has {} bytes, but the {} has {}; make the counts and datatypes agree",
              name_of(verb), from, data.footprint.bytes, into, room.footprint.bytes);
}

Status settle_size(Access& access) {
  const std::uint64_t source = access.source.footprint.bytes;
  const std::uint64_t target = access.target.footprint.bytes;
  const bool only_sends = access.verb == Verb::put || access.verb == Verb::accumulate;
  if (only_sends ? source > target : source != 0 && source != target) {
    return does_not_fit(access.verb, "origin", access.source, "target", access.target);
  }
  if (!only_sends && target > access.result.footprint.bytes) {
    return does_not_fit(access.verb, "target", access.target, "result", access.result);
  }
  access.bytes = only_sends ? source : target;
  return {};
}

Status settle_element(Access& access) {
  const std::optional<Element> element = access.target.shape.layout->element();
  for (const End* end : {&access.target, &access.source, &access.result}) {
    if (end->footprint.bytes == 0 || (element && end->shape.layout->element() == element)) continue;
    return fail(
        Code::type,
        "{}: all data must have one element type, but the target has {} and the {} has {}",
        name_of(access.verb), element_name(access.target.shape),
        end == &access.result ? "result" : "origin",
        element_name(end == &access.target && access.sends() ? access.source.shape : end->shape));
  }
  access.element = element.value_or(Element::byte);
  const ElementInfo& info = info_of(access.element);
  if (access.verb != Verb::compare_and_swap) {
    if (!access.sends()) access.op = Op::no_op;
    if (supports(access.element, access.op)) return {};
    return fail(Code::op, "{}: {} is not defined for {}", name_of(access.verb), name_of(access.op),
                info.name);
  }
  if (!info.comparable || access.bytes != info.size || !access.sends()) {
    return fail(Code::type,
                "compare-and-swap takes one integer, boolean or byte, not {} bytes of {}",
                access.bytes, info.name);
  }
  if (access.compare == nullptr) return fail(Code::buffer, "compare-and-swap: NULL comparand");
  return {};
}

bool has_misaligned_operand(const Access& access) {
  const Alignment needed = info_of(access.element).alignment;
  return (access.sends() && access.source.alignment() < needed) ||
         (access.fetches() && access.result.alignment() < needed) ||
         (access.verb == Verb::compare_and_swap && !needed.holds_for(access.compare));
}

}  // namespace

std::string_view name_of(Verb verb) { return kVerbNames[static_cast<std::size_t>(verb)]; }

std::string_view element_name(Shape shape) {
  const std::optional<Element> element = shape.layout->element();
  return element ? info_of(*element).name : "mixed types";
}

Status prepare_access(const Operation& operation, Access& access) {
  access.verb = operation.verb;
  access.op = operation.op;
  access.compare = operation.compare;
  const bool atomic = access.is_atomic();
  const bool reduces = atomic && access.verb != Verb::compare_and_swap;
  if (access.verb == Verb::accumulate && access.op == Op::no_op) {
    return fail(Code::op, "accumulate: no_op does nothing here; use it in a call that fetches");
  }

  PLUMB_TRY(describe_end(nullptr, operation.target, atomic, access.target));
  if (access.verb != Verb::get && !(reduces && access.op == Op::no_op)) {
    PLUMB_TRY(describe_origin_end(operation.source, operation.source_shape, operation, access,
                                  access.source));
  }
  if (access.verb != Verb::put && access.verb != Verb::accumulate) {
    PLUMB_TRY(describe_origin_end(operation.result, operation.result_shape, operation, access,
                                  access.result));
  }
  // Types first: a mismatch of types usually shows as one of sizes too.
  Status sizes = settle_size(access);
  if (atomic && access.target.footprint.bytes != 0 && (access.bytes != 0 || !sizes.ok())) {
    if (!sizes.ok()) access.bytes = access.target.footprint.bytes;
    PLUMB_TRY(settle_element(access));
  }
  if (!sizes.ok() || access.bytes == 0) return sizes;
  if (lacks_buffer(access.source) || lacks_buffer(access.result)) {
    return fail(Code::buffer, "{}: the buffer for {} bytes is NULL", name_of(access.verb),
                access.bytes);
  }
  return {};
}

Status place_access(const Operation& operation, const TargetExtent& extent, bool dynamic,
                    bool may_bounce, Access& access) {
  const Footprint& reach = access.target.footprint;
  std::int64_t first = 0;
  std::int64_t end = 0;
  if (__builtin_mul_overflow(operation.displacement, extent.unit, &access.offset) ||
      __builtin_add_overflow(access.offset, reach.first, &first) ||
      __builtin_add_overflow(access.offset, reach.end, &end)) {
    return fail(Code::range, "displacement {} on rank {} overflows with the unit {}",
                operation.displacement, operation.rank, extent.unit);
  }
  const ElementInfo& element = info_of(access.element);
  const std::uint64_t span = end - first - (element.size - element.data_end);
  if (!dynamic && (first < 0 || first + span > extent.bytes)) {
    return out_of_range(operation.rank, first, span, extent.bytes);
  }

  access.target_alignment = std::min(reach.spacing, Alignment::found_in(extent.address + first));
  if (!access.is_atomic()) return {};
  access.misaligned_target = access.target_alignment < element.alignment;
  if (access.misaligned_target && !may_bounce) {
    return misaligned_target(operation.rank, operation.displacement, access.element,
                             access.target_alignment);
  }
  access.bounced = access.misaligned_target || has_misaligned_operand(access);
  return {};
}

Status out_of_range(int rank, std::int64_t first, std::uint64_t bytes, std::uint64_t window_bytes) {
  return fail(Code::range,
              "{} bytes at byte offset {} lie outside the window of rank {}, which has {} bytes; "
              "check the displacement, its unit and the count",
              bytes, first, rank, window_bytes);
}

Status not_attached(int rank, std::uint64_t address, std::uint64_t bytes) {
  return fail(Code::range,
              "{} bytes at address {:#x} are not attached to the window on rank {}; attach them "
              "before the access, and detach them after it",
              bytes, address, rank);
}

Status died_in_update(std::int32_t pid, int rank) {
  return fail(Code::peer_failed, "process {} died while it updated the memory of rank {}", pid,
              rank);
}

Status misaligned_target(int rank, std::int64_t displacement, Element element, Alignment found) {
  const ElementInfo& info = info_of(element);
  return fail(Code::alignment,
              "misaligned atomic target on rank {} at displacement {}: {} needs alignment {}, but "
              "an element there has only {}; align the target, or set the info key "
              "plumb_misaligned_atomics or PLUMB_MISALIGNED_ATOMICS to bounce",
              rank, displacement, info.name, info.alignment.bytes(), found.bytes());
}

}  // namespace plumb::core
