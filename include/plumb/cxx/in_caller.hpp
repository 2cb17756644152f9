// Part of <plumb/plumb.hpp>, which undefines the macro again.

#pragma once

// An operation becomes part of its caller, also without optimization, so that plumb's reports and a
// debugger name the program's line and not a header's.
#define PLUMB_IN_CALLER [[gnu::always_inline, gnu::artificial]] inline
