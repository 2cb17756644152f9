#include "diagnosis/auditor.hpp"

#include "diagnosis/audit.hpp"

namespace plumb::core {

void Auditor::saw(const ObservedOperation& call, const Status& outcome) {
  const Access& access = call.access;
  if (access.bytes == 0 || (!outcome.ok() && outcome.code() != Code::alignment)) return;
  const std::string_view verb = name_of(access.verb);
  const auto note = [&](std::string_view buffer, const End& end, Alignment found) {
    const std::optional<Element> element =
        end.footprint.bytes != 0 ? end.shape.layout->element() : std::nullopt;
    // A padded pair's index field is less aligned than the pair, so its blocks prove nothing.
    if (!element || (info_of(*element).padded && !access.is_atomic())) return;
    const ElementInfo& info = info_of(*element);
    if (found >= info.alignment) return;
    audit(Misalignment{current_place(), verb, buffer, info.name, found, info.alignment,
                       access.bounced ? access.bytes : 0});
  };
  note("origin", access.source, access.source.alignment());
  note(access.is_atomic() ? "result" : "origin", access.result, access.result.alignment());
  note("target", access.target, access.target_alignment);
  if (access.verb == Verb::compare_and_swap) {
    note("compare", access.source, Alignment::found_in(address_of(access.compare)));
  }

  const Shape origin = access.local().shape;
  if (origin.layout->element() != access.target.shape.layout->element()) {
    audit(TypeMismatch{current_place(), verb, element_name(origin),
                       element_name(access.target.shape)});
  }
}

}  // namespace plumb::core
