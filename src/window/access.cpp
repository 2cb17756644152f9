#include "window/access.hpp"

#include <array>

#include "base/audit.hpp"

namespace plumb::core {
namespace {

constexpr std::array<std::string_view, 5> kVerbNames{"put", "get", "accumulate", "get-accumulate",
                                                     "compare-and-swap"};

std::string_view verb_name(Verb verb) { return kVerbNames[static_cast<std::size_t>(verb)]; }

std::string_view element_name(Shape shape) {
  const std::optional<Element> element = shape.layout->element();
  return element ? info_of(*element).name : "mixed types";
}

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

// A null base is fine with absolute addresses, and those are never in the first page.
bool lacks_buffer(const End& end) {
  constexpr std::int64_t kLowestAddress = 4096;
  return end.base == nullptr && end.footprint.bytes != 0 && end.footprint.first < kLowestAddress;
}

Status does_not_fit(Verb verb, std::string_view from, const End& data, std::string_view into,
                    const End& room) {
  return fail(Code::count,
              "{}: the {} has {} bytes, but the {} has {}; make the counts and datatypes agree",
              verb_name(verb), from, data.footprint.bytes, into, room.footprint.bytes);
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
        verb_name(access.verb), element_name(access.target.shape),
        end == &access.result ? "result" : "origin",
        element_name(end == &access.target && access.sends() ? access.source.shape : end->shape));
  }
  access.element = element.value_or(Element::byte);
  const ElementInfo& info = info_of(access.element);
  if (access.verb != Verb::compare_and_swap) {
    if (!access.sends()) access.op = Op::no_op;
    if (supports(access.element, access.op)) return {};
    return fail(Code::op, "{}: {} is not defined for {}", verb_name(access.verb),
                name_of(access.op), info.name);
  }
  if (!info.comparable || access.bytes != info.size || !access.sends()) {
    return fail(Code::type,
                "compare-and-swap takes one integer, boolean or byte, not {} bytes of {}",
                access.bytes, info.name);
  }
  if (access.compare == nullptr) return fail(Code::buffer, "compare-and-swap: NULL comparand");
  return {};
}

}  // namespace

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
    PLUMB_TRY(describe_end(operation.source, operation.source_shape, atomic, access.source));
  }
  if (access.verb != Verb::put && access.verb != Verb::accumulate) {
    PLUMB_TRY(describe_end(operation.result, operation.result_shape, atomic, access.result));
  }
  // Types first: a mismatch of types usually shows as one of sizes too.
  Status sizes = settle_size(access);
  if (atomic && access.target.footprint.bytes != 0 && (access.bytes != 0 || !sizes.ok())) {
    if (!sizes.ok()) access.bytes = access.target.footprint.bytes;
    PLUMB_TRY(settle_element(access));
  }
  if (!sizes.ok() || access.bytes == 0) return sizes;
  if (lacks_buffer(access.source) || lacks_buffer(access.result)) {
    return fail(Code::buffer, "{}: the buffer for {} bytes is NULL", verb_name(access.verb),
                access.bytes);
  }
  return {};
}

bool has_misaligned_operand(const Access& access) {
  const Alignment needed = info_of(access.element).alignment;
  return (access.sends() && access.source.alignment() < needed) ||
         (access.fetches() && access.result.alignment() < needed) ||
         (access.verb == Verb::compare_and_swap && !needed.holds_for(access.compare));
}

void audit_access(const Operation& operation, const Access& access, Alignment target_alignment,
                  bool bounced) {
  const std::string_view verb = verb_name(access.verb);
  const auto note = [&](std::string_view buffer, const End& end, Alignment found) {
    const std::optional<Element> element =
        end.footprint.bytes != 0 ? end.shape.layout->element() : std::nullopt;
    // A padded pair's index field is less aligned than the pair, so its blocks prove nothing.
    if (!element || (info_of(*element).padded && !access.is_atomic())) return;
    const ElementInfo& info = info_of(*element);
    if (found >= info.alignment) return;
    audit(Misalignment{operation.call_site, verb, buffer, info.name, found, info.alignment,
                       bounced ? access.bytes : 0});
  };
  note("origin", access.source, access.source.alignment());
  note(access.is_atomic() ? "result" : "origin", access.result, access.result.alignment());
  note("target", access.target, target_alignment);
  if (access.verb == Verb::compare_and_swap) {
    note("compare", access.source, Alignment::found_in(address_of(access.compare)));
  }

  const Shape origin = access.local().shape;
  if (origin.layout->element() != access.target.shape.layout->element()) {
    audit(TypeMismatch{operation.call_site, verb, element_name(origin),
                       element_name(access.target.shape)});
  }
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

Status misaligned_target(int rank, std::int64_t displacement, Element element, Alignment found) {
  const ElementInfo& info = info_of(element);
  return fail(Code::alignment,
              "misaligned atomic target on rank {} at displacement {}: {} needs alignment {}, but "
              "an element there has only {}; align the target, or set the info key "
              "plumb_misaligned_atomics or PLUMB_MISALIGNED_ATOMICS to bounce",
              rank, displacement, info.name, info.alignment.bytes(), found.bytes());
}

}  // namespace plumb::core
