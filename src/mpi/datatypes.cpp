#include "mpi/datatypes.hpp"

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

// Bounds the recursion of flatten(). Programs nest a handful of constructors.
constexpr int kMaxConstructorDepth = 1000;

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

}  // namespace

Result<Datatype> DatatypeTable::flatten(MPI_Datatype handle, int depth) {
  if (depth > kMaxConstructorDepth) {
    return fail(Code::limit, "a datatype nests more than {} constructors", kMaxConstructorDepth);
  }
  TypeContents contents;
  MPI_Count size = 0;
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  PLUMB_TRY(contents.read(handle));
  PLUMB_TRY(PLUMB_HOST(Type_size_x).checked(handle, &size));
  PLUMB_TRY(PLUMB_HOST(Type_get_extent_x).checked(handle, &lower_bound, &extent));
  if (is_predefined(contents.combiner())) return flatten_predefined(handle, contents, size, extent);

  bool opaque = false;
  std::vector<LayoutPtr> items;
  for (MPI_Datatype item_handle : contents.items()) {
    PLUMB_LET(item, find_at_depth(item_handle, depth + 1));
    items.push_back(item->layout);
    opaque = opaque || item->opaque;
  }
  PLUMB_LET(layout, construct_layout(contents.combiner(), contents.arguments(), items, extent));
  if (std::cmp_not_equal(layout->size(), size)) {
    return fail(Code::type, "the host MPI gives a datatype {} bytes, but its constructor gives {}",
                size, layout->size());
  }
  return Datatype{.opaque = opaque, .layout = layout};
}

Result<const Datatype*> DatatypeTable::find_at_depth(MPI_Datatype handle, int depth) {
  if (const Datatype* type = cached(handle)) return type;
  if (const auto types = types_.lock(); types->contains(handle)) {
    const Datatype* type = &types->at(handle);
    cache_.insert(handle, type);
    return type;
  }
  if (handle == MPI_DATATYPE_NULL) return fail(Code::type, "a datatype is MPI_DATATYPE_NULL");
  PLUMB_LET(keyval, keyval_.get(PLUMB_HOST(Type_create_keyval), evict));
  PLUMB_LET(flat, flatten(handle, depth));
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
