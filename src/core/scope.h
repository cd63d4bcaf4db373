// Temporaries. The glue opens a scope for each call from R and closes it however the call ends, so
// engine code frees nothing on its error paths. A loop, or a function that a loop calls, closes a
// scope of its own to keep its temporaries from piling up.
#ifndef CS_SCOPE_H
#define CS_SCOPE_H

#include "core/value.h"

typedef size_t cs_scope;

// Bytes. Parts of one allocation that serve as arrays start at multiples of this.
enum { CS_BUFFER_ALIGNMENT = 256 };

cs_scope cs_scope_open(void);

// Releases, newest first, all that was acquired since `scope` was opened.
void cs_scope_close(cs_scope scope);

// Calls `release(resource)` when the scope closes, or at once on failure.
cs_status cs_defer(void (*release)(void *), void *resource);

// Uninitialised device memory.
cs_status cs_scratch(cs_device *device, cs_type type, int64_t rows, int64_t cols, cs_array *out);
cs_status cs_scratch_zeros(cs_device *device, cs_type type, int64_t rows, int64_t cols,
                           cs_array *out);

// The same, as a value that may be retained to outlive the scope.
cs_status cs_scratch_value(cs_device *device, cs_type type, int64_t length, cs_value **out);

// Uninitialised host memory, aligned to 64 bytes and outside the memory limit.
cs_status cs_host_scratch(cs_type type, int64_t rows, int64_t cols, cs_array *out);

#endif
