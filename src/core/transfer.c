#include "core/transfer.h"

#include "core/convert.h"
#include "core/scope.h"

cs_status cs_copy_on(cs_device *device, cs_array to, cs_array from, const double *centre,
                     cs_queue queue) {
  if (cs_length(to) != cs_length(from))
    return cs_fail(CS_ERROR_INTERNAL, "A copy is between arrays of different lengths.");
  if (cs_length(to) == 0) return CS_OK;
  if (to.on_host && from.on_host) {
    cs_convert(to, 0, from, 0, cs_length(to), centre);
    return CS_OK;
  }
  if (from.on_host) device->uploaded += cs_bytes(to);
  if (to.on_host) device->downloaded += cs_bytes(from);
  return device->ops->copy(device, to, from, centre, queue);
}

cs_status cs_copy_centred(cs_device *device, cs_array to, cs_array from, const double *centre) {
  cs_array remote = to.on_host ? from : to;
  bool direct = to.on_host == from.on_host || cs_is_cpu(device) ||
                (cs_is_packed(remote) && !(centre && to.on_host));
  if (direct) return cs_copy_on(device, to, from, centre, CS_QUEUE_MAIN);

  cs_scope scope = cs_scope_open();
  cs_array packed;
  CS_TRY(cs_scratch(device, to.type, remote.rows, remote.cols, &packed));
  CS_TRY(cs_copy_on(device, packed, from, centre, CS_QUEUE_MAIN));
  CS_TRY(cs_copy_on(device, to, packed, NULL, CS_QUEUE_MAIN));
  cs_scope_close(scope);
  return CS_OK;
}

cs_status cs_copy(cs_device *device, cs_array to, cs_array from) {
  return cs_copy_centred(device, to, from, NULL);
}

cs_status cs_fetch(cs_device *device, cs_array x, cs_type type, const double *centre,
                   cs_array *out) {
  if (cs_is_reachable(device, x) && x.type == type && cs_is_packed(x) && !centre) {
    *out = cs_reshape(x, x.rows, x.cols);
    out->on_host = false;
    return CS_OK;
  }
  CS_TRY(cs_scratch(device, type, x.rows, x.cols, out));
  return cs_copy_centred(device, *out, x, centre);
}

cs_status cs_clone(cs_device *device, cs_array x, cs_type type, cs_array *out) {
  CS_TRY(cs_scratch(device, type, x.rows, x.cols, out));
  return cs_copy(device, *out, x);
}

cs_status cs_bring_to_host(cs_device *device, cs_array *x) {
  cs_array from = *x;
  if (!from.data.raw) return CS_OK;
  CS_TRY(cs_host_scratch(from.type, from.rows, from.cols, x));
  return cs_copy(device, *x, from);
}
