#include "mpi/datatypes.hpp"

#include <limits>
#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "mpi/constructors.hpp"
#include "mpi/contents.hpp"
#include "mpi/keyval.hpp"
#include "mpi/predefined.hpp"

namespace plumb::mpi {
namespace {

using core::Element;
using core::Layout;
using core::LayoutPtr;

// Bounds the recursion of flatten(). Programs nest a handful of constructors.
constexpr int kMaxConstructorDepth = 1000;

// The host calls evict_datatype() under its own locks, so `mutex` is never held across its calls.
struct DatatypeTable {
  std::mutex mutex;
  std::unordered_map<MPI_Datatype, Datatype> types;
  Keyval keyval;
};

DatatypeTable& datatype_table() {
  // Never destroyed: a program may call MPI from its exit handlers.
  static auto& table = *new DatatypeTable;
  return table;
}

// Hosts reuse the handles of freed types, so each derived one carries an attribute with this as its
// delete callback.
int evict_datatype(MPI_Datatype type, int /*keyval*/, void* /*value*/, void* /*state*/) {
  DatatypeTable& table = datatype_table();
  const std::lock_guard lock(table.mutex);
  datatype_cache.erase(type);
  table.types.erase(type);
  return MPI_SUCCESS;
}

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

Result<Datatype> flatten_predefined(MPI_Datatype handle, const Contents& contents,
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

Result<const Datatype*> find_at_depth(MPI_Datatype handle, int depth);

Result<Datatype> flatten(MPI_Datatype handle, int depth) {
  if (depth > kMaxConstructorDepth) {
    return fail(Code::limit, "a datatype nests more than {} constructors", kMaxConstructorDepth);
  }
  Contents contents;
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

Result<const Datatype*> find_at_depth(MPI_Datatype handle, int depth) {
  if (const Datatype* cached = datatype_cache.find(handle)) return cached;
  DatatypeTable& table = datatype_table();
  {
    const std::lock_guard lock(table.mutex);
    if (const auto known = table.types.find(handle); known != table.types.end()) {
      datatype_cache.insert(handle, &known->second);
      return &known->second;
    }
  }
  if (handle == MPI_DATATYPE_NULL) return fail(Code::type, "a datatype is MPI_DATATYPE_NULL");
  PLUMB_LET(keyval, table.keyval.get(PLUMB_HOST(Type_create_keyval), evict_datatype));
  PLUMB_LET(flat, flatten(handle, depth));
  note_density(flat);

  std::unique_lock lock(table.mutex);
  const auto [place, added] = table.types.try_emplace(handle, std::move(flat));
  const Datatype* type = &place->second;
  datatype_cache.insert(handle, type);
  lock.unlock();
  // Of threads that raced here only one sets the attribute: replacing it would evict the entry.
  if (added && !type->predefined) {
    if (Status set = PLUMB_HOST(Type_set_attr).checked(handle, keyval, nullptr); !set.ok()) {
      evict_datatype(handle, keyval, nullptr, nullptr);
      return set;
    }
  }
  return type;
}

}  // namespace

Result<const Datatype*> find_datatype(MPI_Datatype type) { return find_at_depth(type, 0); }

void forget_datatypes() {
  DatatypeTable& table = datatype_table();
  const std::lock_guard lock(table.mutex);
  for (const auto& entry : table.types) datatype_cache.erase(entry.first);
  table.types.clear();
  table.keyval.forget();
}

}  // namespace plumb::mpi
