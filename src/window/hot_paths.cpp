// The part of the hot paths that would only make their callers larger.

#include "window/origin/short_record.hpp"
#include "window/window.hpp"

namespace plumb::core {
namespace {

// Whether the general path would take it as it is, with its target at that address.
bool needs_no_care(const PlainOperation& plain, std::uint64_t address) {
  if ((plain.sends() && plain.source == nullptr) || (plain.fetches() && plain.result == nullptr))
    return false;
  if (plain.verb < Verb::accumulate) return true;
  const ElementInfo& info = info_of(plain.element);
  const bool defined =
      plain.verb == Verb::compare_and_swap
          ? info.comparable && plain.count == 1 && plain.compare != nullptr
          : supports(plain.element, plain.op) && (plain.sends() || plain.fetches());
  return defined && !info.padded &&
         info.alignment.divides(address | address_of(plain.source) | address_of(plain.result) |
                                address_of(plain.compare));
}

}  // namespace

bool Window::try_accumulate_many(int rank, std::int64_t displacement, const void* source,
                                 void* result, std::uint64_t count, Element element, Op op) {
  const ElementInfo& info = info_of(element);
  std::uint64_t bytes = 0;
  if (count == 0 || !supports(element, op) || source == result ||
      __builtin_mul_overflow(count, info.size, &bytes)) {
    return false;
  }
  const Place place = locate(rank, displacement, bytes);
  const std::uintptr_t address = address_of(place.memory);
  Counters* const counters = Counters::mine_if_made();
  if (place.memory == nullptr || counters == nullptr ||
      !info.alignment.divides(address | address_of(source) | address_of(result))) {
    return false;
  }
  // Origins that contend take the general path, where they follow each other from stripe to stripe.
  const StripeHold hold(*place.stripes, address, bytes, mapped_route_.pid());
  if (!hold) return false;
  counters->count(Counted::atomic, place.target->mapper);
  if (result != nullptr) copy_elements(result, place.memory, bytes, element);
  if (op != Op::no_op) reduce_kernel(element, op)(place.memory, 0, source, 0, count, 1);
  return true;
}

bool Window::try_send(const PlainOperation& operation) {
  const int rank = operation.rank;
  const Target* const found = targets_.find(rank);
  if (found == nullptr || !found->is_met() || observer_ != nullptr) return false;
  if (operation.signal && !signals_.accepts(operation.signal)) return false;
  const Target& target = *found;
  const std::uint64_t bytes = operation.count * info_of(operation.element).size;
  std::uint64_t offset = 0;
  if (target.mapped != nullptr || operation.count - 1 >= kShortRecordBytes ||
      bytes > kShortRecordBytes ||
      !find_open_offset(target, target.extent.unit, operation.displacement, offset) ||
      (regions_ == nullptr && !Region{0, target.extent.bytes}.holds(offset, bytes)) ||
      !needs_no_care(operation, target.extent.address + offset)) {
    return false;
  }
  ShortRecord record = ShortRecord::of(operation, team_.context(), offset, bytes);
  record.may_join = operation.verb == Verb::put && !operation.signal && regions_ == nullptr;
  const EngineLock lock = team_.engine().lock();
  if (regions_ != nullptr && !regions_->knows_unmapped(rank, offset, bytes, lock)) return false;
  Route* const route = target.route.get();
  if (route == nullptr || passive_.needs_lock(rank) || !route->try_send(record, lock)) return false;
  completion_.started(*route);
  return true;
}

}  // namespace plumb::core
