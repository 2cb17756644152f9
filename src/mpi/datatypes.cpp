#include "mpi/datatypes.hpp"

#include <deque>
#include <limits>
#include <utility>
#include <vector>

#include "mpi/constructors.hpp"
#include "mpi/contents.hpp"
#include "mpi/predefined.hpp"

namespace plumb::mpi {
namespace {

using core::Element;
using core::Layout;
using core::LayoutPtr;

// Where the host hands out a copy of each member, a shared one is flattened at every use, and
// nested sharing takes exponential time. This many take about a second.
constexpr std::size_t kMaxCopiedMembers = 250000;

LayoutPtr layout_of(Element element) { return {LayoutPtr(), &Layout::of(element)}; }

void note_density(Datatype& type) {
  const Layout& layout = *type.layout;
  const Result<core::Footprint> footprint = core::measure({&layout, 1});
  if (!footprint.ok() || !footprint->contiguous || footprint->first != 0 ||
      std::cmp_not_equal(layout.size(), layout.extent()) ||
      layout.size() > std::numeric_limits<std::uint32_t>::max()) {
    return;
  }
  type.dense_bytes = static_cast<std::uint32_t>(layout.size());
  const std::optional<Element> element = layout.element();
  if (!element || type.opaque || core::info_of(*element).padded) return;
  type.element = *element;
  type.dense_elements = type.dense_bytes / core::info_of(*element).size;
}

Result<Datatype> flatten_predefined(MPI_Datatype handle, const TypeContents& contents,
                                    std::int64_t size, std::int64_t extent) {
  const std::optional<Element> element =
      contents.combiner() == MPI_COMBINER_NAMED
          ? element_of_named(handle, size)
          : element_of_f90(contents.combiner(), contents.arguments(), size);
  if (element) return Datatype{.predefined = true, .layout = layout_of(*element)};
  // The bound markers of MPI 1 come here too, with no bytes.
  const std::array bytes{layout_of(Element::byte)};
  PLUMB_LET(layout, construct_layout(MPI_COMBINER_CONTIGUOUS, std::array{size}, bytes, extent));
  return Datatype{.predefined = true, .opaque = size != 0, .layout = layout};
}

// A type whose members are being flattened.
struct OpenType {
  explicit OpenType(MPI_Datatype type) : handle(type) {}

  bool has_all_items() const { return items.size() == contents.items().size(); }
  MPI_Datatype next_item() const { return contents.items()[items.size()]; }

  MPI_Datatype handle;
  TypeContents contents;
  std::vector<LayoutPtr> items;
  bool opaque = false;
};

Result<Datatype> flatten(const OpenType& type) {
  const TypeContents& contents = type.contents;
  MPI_Count size = 0;
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  PLUMB_TRY(PLUMB_HOST(Type_size_x).checked(type.handle, &size));
  PLUMB_TRY(PLUMB_HOST(Type_get_extent_x).checked(type.handle, &lower_bound, &extent));
  if (is_predefined(contents.combiner())) {
    return flatten_predefined(type.handle, contents, size, extent);
  }
  PLUMB_LET(layout,
            construct_layout(contents.combiner(), contents.arguments(), type.items, extent));
  if (std::cmp_not_equal(layout->size(), size)) {
    return fail(Code::type, "the host MPI gives a datatype {} bytes, but its constructor gives {}",
                size, layout->size());
  }
  return Datatype{.opaque = type.opaque, .layout = layout};
}

Status too_many_copies() {
  return fail(Code::limit,
              "a datatype has more than {} derived members, and this MPI does not show which are "
              "the same; repeat a member with a vector or indexed type, or leave the window to the "
              "host MPI with the info key plumb_serve=false",
              kMaxCopiedMembers);
}

}  // namespace

// Members first, each one once. The stack is explicit, since a program may nest to any depth.
Result<const Datatype*> DatatypeTable::find(MPI_Datatype handle) {
  if (const Datatype* type = known(handle)) return type;
  if (handle == MPI_DATATYPE_NULL) return fail(Code::type, "a datatype is MPI_DATATYPE_NULL");
  std::deque<OpenType> open;
  PLUMB_TRY(open.emplace_back(handle).contents.read(handle));
  for (std::size_t members = 0;;) {
    OpenType& type = open.back();
    if (type.has_all_items()) {
      PLUMB_LET(flat, flatten(type));
      PLUMB_LET(added, add(type.handle, std::move(flat)));
      open.pop_back();
      if (open.empty()) return added;
    } else if (const Datatype* item = known(type.next_item())) {
      type.items.push_back(item->layout);
      type.opaque = type.opaque || item->opaque;
    } else {
      if (++members == kMaxCopiedMembers && members_are_copies()) return too_many_copies();
      MPI_Datatype member = type.next_item();
      PLUMB_TRY(open.emplace_back(member).contents.read(member));
    }
  }
}

const Datatype* DatatypeTable::known(MPI_Datatype handle) {
  if (const Datatype* type = cached(handle)) return type;
  const auto types = types_.lock();
  const auto found = types->find(handle);
  if (found == types->end()) return nullptr;
  cache_.insert(handle, &found->second);
  return &found->second;
}

Result<const Datatype*> DatatypeTable::add(MPI_Datatype handle, Datatype flat) {
  PLUMB_LET(keyval, keyval_.get(PLUMB_HOST(Type_create_keyval), evict));
  note_density(flat);
  const Datatype* type = nullptr;
  {
    const auto types = types_.lock();
    const auto [place, added] = types->try_emplace(handle, std::move(flat));
    type = &place->second;
    cache_.insert(handle, type);
    // Of threads that raced here only one sets the attribute: replacing it would evict the entry.
    if (!added || type->predefined) return type;
  }
  if (Status set = PLUMB_HOST(Type_set_attr).checked(handle, keyval, this); !set.ok()) {
    evict(handle, keyval, this, nullptr);
    return set;
  }
  return type;
}

// Hosts reuse the handles of freed types, so each derived one carries an attribute with this as its
// delete callback.
int DatatypeTable::evict(MPI_Datatype handle, int /*keyval*/, void* table, void* /*state*/) {
  DatatypeTable& self = *static_cast<DatatypeTable*>(table);
  const auto types = self.types_.lock();
  self.cache_.erase(handle);
  types->erase(handle);
  return MPI_SUCCESS;
}

void DatatypeTable::clear() {
  keyval_.forget();
  const auto types = types_.lock();
  for (const auto& entry : *types) cache_.erase(entry.first);
  types->clear();
}

}  // namespace plumb::mpi
