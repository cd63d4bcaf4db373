// Assignment to part of a value, at the cost of that part. R cannot say whether anything else holds
// the old value, since garbage holds it until the next collection. So the new value takes the old
// one's memory, and the old one keeps an undo record: the elements that were overwritten. If it is
// ever read again, it is rebuilt from a copy of the newest version (Baker's version arrays).
#ifndef CS_UNDO_H
#define CS_UNDO_H

#include "core/select.h"
#include "core/value.h"

// A value, in the scope, that is `x` with `from` scattered into `selection`. No work in progress
// may have the address of `x`'s memory, since that may pass to the result.
cs_status cs_value_assign(cs_value *x, const cs_selection *selection, cs_array from,
                          cs_value **out);

// For value.c: gives a value that has an undo record its own memory again.
cs_status cs_undo_restore(cs_value *value);

// For value.c: frees the record, and hands over its reference to the newer version.
cs_value *cs_undo_free(cs_undo *undo);

#endif
