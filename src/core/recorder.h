// The recorder: a device that has no memory, and adds the work that it is given to a program. Its
// values are stand-ins. One program is recorded at a time.
#ifndef CS_RECORDER_H
#define CS_RECORDER_H

#include "core/program.h"

// Starts a program for `target`.
cs_status cs_begin_recording(cs_device *target);

// The recorder while a program is being recorded, and otherwise NULL.
cs_device *cs_recorder(void);

// Refuses a stand-in of an earlier recording.
cs_status cs_check_stand_in(const cs_value *value);

// The failure of anything that needs a stand-in's elements on the host.
cs_status cs_refuse_read(void);

// These make stand-ins that live in the scope: for the program's next input; for a value on the
// target, which the program retains; and a second one for the elements of `value`.
cs_status cs_record_input(cs_type type, int64_t length, cs_value **out);
cs_status cs_record_constant(cs_value *value, cs_value **out);
cs_status cs_record_alias(cs_value *value, cs_value **out);

// Where a replay puts the generator's next key.
cs_status cs_record_key(cs_array *key);

cs_status cs_record(const cs_command *command);

// Makes a stand-in the next output, the next flag, or the kept row.
cs_status cs_record_result(cs_value *value, cs_role role);

// What is recorded after this serves only the kept row.
void cs_record_end_of_step(void);

// Ends the recording. The caller owns the program, whose first `carried` outputs are like its first
// inputs in type and length.
cs_status cs_finish_recording(int carried, cs_program **out);

// Ends it, if there is one, with no program.
void cs_abandon_recording(void);

#endif
