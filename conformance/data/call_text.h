/* A call as text: the words of `tenon run`, with a description in place of each file. docs/call-lists.md has
 * the format.
 *
 *     T[4096,4096]:[1,4096] - i64{0,1} max=@f32[]@0:9 axis=1 -o x
 *
 * T stands for the dtype under test, where there is one. */
#ifndef CONFORMANCE_DATA_CALL_TEXT_H
#define CONFORMANCE_DATA_CALL_TEXT_H

#include "case.h"
#include "conformance/base/words.h"

/* Fills in a case's operands and attributes. An input without values or a range gets the filling UNIFORM and
 * no range. `dtype` is 0 if none is under test. On failure, `problem` says what is wrong. */
bool read_call_text(const tn_schema *schema, const char *text, tn_dtype dtype, test_case *test,
                    words *problem);

/* The outputs as the text describes them. The caller can compare these with the call's real outputs. */
typedef struct written_outputs {
    tn_dtype dtypes[TN_MAX_OUTPUTS]; /* 0 for one that is not described. */
    shape shapes[TN_MAX_OUTPUTS];
} written_outputs;

/* Like read_call_text, and also reports the outputs that the text describes. */
bool read_call_and_outputs(const tn_schema *schema, const char *text, tn_dtype dtype, test_case *test,
                           written_outputs *outputs, words *problem);

#endif
