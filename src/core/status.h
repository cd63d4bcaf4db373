// How the engine fails: it returns a status and leaves a message. Only the glue raises.
#ifndef CS_STATUS_H
#define CS_STATUS_H

typedef enum {
  CS_OK,
  CS_ERROR_ARGUMENT, // the user's input
  CS_ERROR_NUMERIC,  // a singular matrix, a loss that is not finite
  CS_ERROR_MEMORY,
  CS_ERROR_DEVICE,
  CS_ERROR_COMPILE,
  CS_ERROR_FORK,
  CS_ERROR_LOST,     // a fault has killed the CUDA context
  CS_ERROR_RECORDED, // the host has asked for elements that a recorded step is yet to compute
  CS_ERROR_INTERNAL, // a broken invariant
  CS_INTERRUPTED     // R wants to unwind: Ctrl-C, or an error in a callback
} cs_status;

// Records the message and evaluates to `status`. For the main thread only.
#define cs_fail(status, ...) (cs_set_message(__VA_ARGS__), (cs_status)(status))

void cs_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *cs_message(void);

#define CS_TRY(call)                                                                               \
  do {                                                                                             \
    cs_status cs_try_status = (call);                                                              \
    if (cs_try_status != CS_OK) return cs_try_status;                                              \
  } while (0)

#endif
