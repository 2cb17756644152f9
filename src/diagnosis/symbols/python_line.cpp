#include "diagnosis/symbols/python_line.hpp"

#include <memory>
#include <string_view>

#include "diagnosis/symbols/find_function.hpp"

namespace plumb::core {
namespace {

// Calls of CPython's stable ABI, so that no header is needed and any Python 3 will do.
struct PythonCalls {
  int (*is_initialized)();
  int (*take_lock)();
  void (*release_lock)(int);
  void* (*current_frame)();
  void* (*attribute)(void*, const char*);
  void* (*encode_path)(void*);
  char* (*bytes_of)(void*);
  long (*number_of)(void*);  // NOLINT(google-runtime-int)
  void (*retain)(void*);
  void (*release)(void*);
  void (*fetch_error)(void**, void**, void**);
  void (*restore_error)(void*, void*, void*);
};

std::optional<PythonCalls> find_python() {
  PythonCalls calls{};
  const auto find = [](const char* name, auto& into) {
    return find_function(RTLD_DEFAULT, name, into);
  };
  const bool found = find("Py_IsInitialized", calls.is_initialized) &&
                     find("PyGILState_Ensure", calls.take_lock) &&
                     find("PyGILState_Release", calls.release_lock) &&
                     find("PyEval_GetFrame", calls.current_frame) &&
                     find("PyObject_GetAttrString", calls.attribute) &&
                     find("PyUnicode_EncodeFSDefault", calls.encode_path) &&
                     find("PyBytes_AsString", calls.bytes_of) &&
                     find("PyLong_AsLong", calls.number_of) && find("Py_IncRef", calls.retain) &&
                     find("Py_DecRef", calls.release) && find("PyErr_Fetch", calls.fetch_error) &&
                     find("PyErr_Restore", calls.restore_error);
  return found ? std::optional(calls) : std::nullopt;
}

// Holds the interpreter's lock, and leaves the thread's pending exception as it was.
class PythonVisit {
 public:
  explicit PythonVisit(const PythonCalls& python) : python_(python), state_(python.take_lock()) {
    python_.fetch_error(&type_, &value_, &traceback_);
  }
  ~PythonVisit() {
    python_.restore_error(type_, value_, traceback_);
    python_.release_lock(state_);
  }
  PythonVisit(const PythonVisit&) = delete;
  PythonVisit& operator=(const PythonVisit&) = delete;

  std::optional<SourceLine> users_line() const {
    Reference frame = own(python_.current_frame());
    python_.retain(frame.get());
    // The outermost frame's f_back is None, which has no f_code.
    for (; frame != nullptr; frame = member(frame, "f_back")) {
      const Reference name = member(member(frame, "f_code"), "co_filename");
      const Reference path = own(name != nullptr ? python_.encode_path(name.get()) : nullptr);
      if (path == nullptr) break;
      const std::string_view file = python_.bytes_of(path.get());
      if (file.find("/mpi4py/") != std::string_view::npos &&
          file.find("-packages/") != std::string_view::npos) {
        continue;
      }
      const Reference line = member(frame, "f_lineno");
      if (line == nullptr) break;
      return SourceLine{std::string(file), static_cast<int>(python_.number_of(line.get()))};
    }
    return std::nullopt;
  }

 private:
  using Reference = std::unique_ptr<void, void (*)(void*)>;

  Reference own(void* object) const { return {object, python_.release}; }
  Reference member(const Reference& object, const char* name) const {
    return own(object != nullptr ? python_.attribute(object.get(), name) : nullptr);
  }

  const PythonCalls& python_;
  int state_;
  void* type_ = nullptr;
  void* value_ = nullptr;
  void* traceback_ = nullptr;
};

}  // namespace

std::optional<SourceLine> current_python_line() {
  static const std::optional<PythonCalls> python = find_python();
  // mpi4py ends MPI after the interpreter has ended.
  if (!python || python->is_initialized() == 0) return std::nullopt;
  return PythonVisit(*python).users_line();
}

}  // namespace plumb::core
