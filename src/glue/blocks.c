// The chunk loop, for work that is written in R.
#include "core/chunks.h"
#include "glue/arguments.h"
#include "glue/results.h"

// R may keep its block, so that is a copy.
static cs_status tell_r(cs_device *device, const cs_chunk *chunk, void *function) {
  cs_array copy;
  SEXP block = PROTECT(cs_new_gpu_copy(chunk->in[0], chunk->in[0].type, &copy));
  cs_status status = cs_callback(Rf_lang2(function, block), NULL);
  UNPROTECT(1);
  CS_TRY(status);
  // A handler of the user's may have turned to another card.
  return device->ops->enter(device);
}

// Calls `f` on each block of at most `size` rows of `x`, in order, as a gpu_array.
CS_ENTRY(each_block) {
  cs_array x = cs_arg_array(args, "x");
  cs_chunk_job job = {.items = x.rows,
                      .most_items = cs_arg_count(args, "size"),
                      .quiet = true,
                      .waits = true,
                      .costly = true,
                      .in = {{x, x.type == CS_F32 ? CS_F32 : CS_F64}},
                      .work = tell_r,
                      .state = cs_arg(args, "f")};
  cs_check(cs_run_chunks(cs_current(), &job));
  return R_NilValue;
}
