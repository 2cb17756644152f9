#pragma once

// The PMIx library, which is loaded and never linked. Its macros expand to calls that differ
// between its versions, so its structures, which are fixed by its standard, are filled and freed by
// hand.

#include <dlfcn.h>
#include <pmix.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>

namespace plumb::core {

struct PmixCalls {
  decltype(&PMIx_Init) init;
  decltype(&PMIx_Finalize) finalize;
  decltype(&PMIx_Abort) abort;
  decltype(&PMIx_Put) put;
  decltype(&PMIx_Commit) commit;
  decltype(&PMIx_Fence_nb) fence;
  decltype(&PMIx_Get) get;
  decltype(&PMIx_Publish) publish;
  decltype(&PMIx_Lookup_nb) lookup;
  decltype(&PMIx_Error_string) error_string;
};

// `library` is from dlopen, and may be null. It is PMIx or depends on it.
inline std::optional<PmixCalls> find_pmix_calls(void* library) {
  const auto find = [library]<class Function>(const char* name, Function& into) {
    into = reinterpret_cast<Function>(::dlsym(library, name));
    return into != nullptr;
  };
  PmixCalls calls{};
  const bool found = library != nullptr && find("PMIx_Init", calls.init) &&
                     find("PMIx_Finalize", calls.finalize) && find("PMIx_Abort", calls.abort) &&
                     find("PMIx_Put", calls.put) && find("PMIx_Commit", calls.commit) &&
                     find("PMIx_Fence_nb", calls.fence) && find("PMIx_Get", calls.get) &&
                     find("PMIx_Publish", calls.publish) && find("PMIx_Lookup_nb", calls.lookup) &&
                     find("PMIx_Error_string", calls.error_string);
  return found ? std::optional(calls) : std::nullopt;
}

struct FreePmixValue {
  void operator()(pmix_value_t* value) const {
    if (value->type == PMIX_BYTE_OBJECT) std::free(value->data.bo.bytes);
    std::free(value);
  }
};
using PmixValue = std::unique_ptr<pmix_value_t, FreePmixValue>;

inline pmix_info_t pmix_option(std::string_view key, pmix_data_type_t type) {
  pmix_info_t info{};
  key.copy(info.key, PMIX_MAX_KEYLEN);
  info.value.type = type;
  return info;
}

}  // namespace plumb::core
