#include "diagnosis/place.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "base/alignment.hpp"
#include "base/program_call.hpp"
#include "diagnosis/symbols/bindings.hpp"
#include "diagnosis/symbols/debug_info.hpp"
#include "diagnosis/symbols/python_line.hpp"

namespace plumb::core {
namespace {

// What is known of one address of code. It lasts for good.
struct Instruction {
  enum class Role : std::uint8_t {
    user,
    binding,  // The place is further out.
    wrapper,  // The same, also for what it calls in its own module.
    python,   // The interpreter knows the place.
  };

  std::uintptr_t address = 0;
  const void* module = nullptr;
  Role role = Role::user;
  PlaceId place = kUnknownPlace;
  // A call from here has been found to be the user's own, so later ones need no unwinding.
  // Relaxed: it publishes nothing.
  mutable std::atomic<bool> is_call_site = false;
};

// The places and instructions that have been met.
class PlaceBook {
 public:
  PlaceBook() { enter("an unknown place", ""); }

  PlaceId enter(std::string text, std::string code) {
    const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
    std::ranges::replace_if(text, is_control, '?');
    std::ranges::replace_if(code, is_control, '?');
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = ids_.try_emplace(text, static_cast<PlaceId>(places_.size()));
    if (is_new) places_.emplace_back(std::move(text), std::move(code));
    return entry->second;
  }

  std::pair<std::string, std::string> text_and_code(PlaceId place) {
    const std::lock_guard lock(mutex_);
    return places_.at(place);
  }

  const Instruction& instruction_at(std::uintptr_t address) {
    std::atomic<const Instruction*>& slot = recent_[(address ^ (address >> 11)) % recent_.size()];
    // Acquire: pairs with the release below.
    const Instruction* found = slot.load(std::memory_order_acquire);
    if (found == nullptr || found->address != address) [[unlikely]] {
      found = &find_or_describe(address);
      slot.store(found, std::memory_order_release);
    }
    return *found;
  }

 private:
  const Instruction& find_or_describe(std::uintptr_t address);

  std::array<std::atomic<const Instruction*>, 2048> recent_{};
  std::mutex mutex_;  // Guards the rest.
  std::map<std::uintptr_t, std::unique_ptr<const Instruction>> instructions_;
  std::map<std::string, PlaceId> ids_;
  std::vector<std::pair<std::string, std::string>> places_;
};

// Never destroyed: reports are written after static objects are gone.
PlaceBook& place_book() {
  static auto& book = *new PlaceBook;
  return book;
}

std::string link_target(const char* link) {
  std::array<char, PATH_MAX> path{};
  return ::readlink(link, path.data(), path.size() - 1) > 0 ? path.data() : "";
}

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

// A file below the folder that the program works in goes by its path from there.
std::string line_text(const SourceLine& source) {
  static const auto& folder = *new std::string(link_target("/proc/self/cwd") + "/");
  std::string_view file = source.file;
  if (folder.size() > 1 && file.starts_with(folder)) file.remove_prefix(folder.size());
  return fmt::format("{}:{}", file, source.line);
}

// At once, since the module may be unloaded before a report is written.
std::unique_ptr<Instruction> describe_instruction(std::uintptr_t address) {
  auto made = std::make_unique<Instruction>();
  made->address = address;
  Dl_info exported{};
  void* found = nullptr;
  if (::dladdr1(pointer_to(address), &exported, &found, RTLD_DL_LINKMAP) == 0) {
    const std::string code = fmt::format("{:#x}", address);  // Made at run time.
    made->place = place_book().enter(code, code);
    return made;
  }
  const auto& module = *static_cast<const link_map*>(found);
  made->module = found;
  const std::string path = *module.l_name != 0 ? module.l_name : link_target("/proc/self/exe");
  const char* const call = program_call.name != nullptr ? program_call.name : "";
  if (is_binding_module(path) || is_tool_module(module.l_name, call)) {
    made->role = Instruction::Role::binding;
  }
  if (is_python_module(path)) made->role = Instruction::Role::python;

  // l_addr is the distance from the addresses in the file, so it is 0 without PIE.
  const std::uintptr_t offset = address - module.l_addr;
  DebugInfo info =
      made->role == Instruction::Role::user ? read_debug_info(path, offset) : DebugInfo();
  if (info.symbol.empty() && exported.dli_sname != nullptr) info.symbol = exported.dli_sname;
  std::string code = fmt::format("{}+{:#x}", path, offset);
  if (!info.symbol.empty()) code += fmt::format(" ({})", demangled(info.symbol));
  const auto users = std::ranges::find_if(info.lines, [](const SourceLine& source) {
    return source.line != 0 && !is_binding_source(source.file);
  });
  const bool has_line = users != info.lines.end();
  made->place = place_book().enter(has_line ? line_text(*users) : code, code);

  if (made->role != Instruction::Role::user) return made;
  if (is_wrapper_symbol(info.symbol, call)) {
    made->role = Instruction::Role::wrapper;
  } else if (info.lines.empty() ? is_binding_symbol(info.symbol)
                                : !has_line && is_binding_source(info.lines.back().file)) {
    made->role = Instruction::Role::binding;
  }
  return made;
}

[[gnu::noinline]] const Instruction& PlaceBook::find_or_describe(std::uintptr_t address) {
  std::unique_lock lock(mutex_);
  if (const auto known = instructions_.find(address); known != instructions_.end()) {
    return *known->second;
  }
  // The loader's lock may belong to a thread that is calling plumb from a constructor.
  lock.unlock();
  std::unique_ptr<const Instruction> made = describe_instruction(address);
  lock.lock();
  return *instructions_.try_emplace(address, std::move(made)).first->second;
}

// The calls that led to plumb's entry point, from that one outwards, up to a known call site.
class Callers {
 public:
  explicit Callers(const Instruction& first) : first_(first.address) {
    _Unwind_Backtrace(visit, this);
  }
  std::span<const Instruction* const> calls() const { return {calls_.data(), count_}; }

 private:
  static _Unwind_Reason_Code visit(_Unwind_Context* frame, void* self) {
    return static_cast<Callers*>(self)->add(_Unwind_GetIP(frame) - 1) ? _URC_NO_REASON
                                                                      : _URC_END_OF_STACK;
  }

  // Returns whether to go on. Frames of the user's count only while they may be a tool's helpers.
  bool add(std::uintptr_t address) {
    if (count_ == 0 && address != first_) return true;
    const Instruction& call = place_book().instruction_at(address);
    const Instruction* inner = count_ != 0 ? calls_[count_ - 1] : nullptr;
    if (inner != nullptr && inner->role == Instruction::Role::user) {
      if (call.module != inner->module || ++helpers_ > kMostHelpers) return false;
    }
    calls_[count_++] = &call;
    return count_ < calls_.size() && call.role != Instruction::Role::python &&
           !call.is_call_site.load(std::memory_order_relaxed);
  }

  static constexpr int kMostHelpers = 4;
  std::uintptr_t first_;
  std::array<const Instruction*, 24> calls_{};
  std::size_t count_ = 0;
  int helpers_ = 0;
};

// The first call of the user's beyond the outermost wrapper, or null.
const Instruction* find_users_call(const Instruction& first) {
  const Callers callers(first);
  const Instruction* users = nullptr;
  for (const Instruction* call : callers.calls()) {
    if (call->role == Instruction::Role::wrapper) {
      users = nullptr;
    } else if (users == nullptr && call->role != Instruction::Role::binding) {
      users = call;
    }
  }
  return users;
}

[[gnu::noinline]] PlaceId place_behind(const Instruction& first) {
  const Instruction* call =
      first.role == Instruction::Role::python ? &first : find_users_call(first);
  if (call == nullptr) call = &first;
  if (call->role == Instruction::Role::python) {
    const std::optional<SourceLine> line = current_python_line();
    if (line) return place_book().enter(line_text(*line), "");
  }
  if (call->role == Instruction::Role::user) {
    call->is_call_site.store(true, std::memory_order_relaxed);
  }
  return call->place;
}

}  // namespace

PlaceId current_place() {
  if (program_call.return_address == nullptr) return kUnknownPlace;
  // The byte before it is part of the call; the return address may belong to the next line.
  const Instruction& call =
      place_book().instruction_at(address_of(program_call.return_address) - 1);
  return call.is_call_site.load(std::memory_order_relaxed) ? call.place : place_behind(call);
}

PlaceId place_of_instruction(const void* address) {
  return place_book().instruction_at(address_of(address)).place;
}

std::string text_of(PlaceId place) { return place_book().text_and_code(place).first; }

std::string code_of(PlaceId place) { return place_book().text_and_code(place).second; }

}  // namespace plumb::core
