/* A call as a line of text, with a description in place of each input:
 *
 *     T[4096,4096] i8[4096]@0:9 - i64{0,1} axis=1 to=T
 *
 * T stands for the dtype under test, a dash for an absent input, @ gives a range, and braces give a vector's
 * values. */
#ifndef CORE_CHECK_CALL_TEXT_H
#define CORE_CHECK_CALL_TEXT_H

#include "case.h"
#include "words.h"

/* Fills in a case's inputs and attributes. Inputs get the filling UNIFORM and no range, unless they say
 * otherwise. On failure, `problem` says what is wrong. */
bool read_call_text(const tn_schema *schema, const char *text, tn_dtype dtype, test_case *test,
                    words *problem);

#endif
