// plumb for C++20: ownership, element types, spans and exceptions over the C API.

#pragma once

#include <plumb/plumb.h>

#include <plumb/cxx/allocator.hpp>
#include <plumb/cxx/atomic.hpp>
#include <plumb/cxx/element.hpp>
#include <plumb/cxx/epoch.hpp>
#include <plumb/cxx/error.hpp>
#include <plumb/cxx/layout.hpp>
#include <plumb/cxx/request.hpp>
#include <plumb/cxx/team.hpp>
#include <plumb/cxx/window.hpp>

#undef PLUMB_IN_CALLER
