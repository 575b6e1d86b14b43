/* Assertions about the layout of the public structs. */
#ifndef TESTS_ABI_LAYOUT_H
#define TESTS_ABI_LAYOUT_H

#include <assert.h>

#include <tenon/plugin.h>
#include <tenon/tenon.h>

#define AT(type, field, offset)                                                                              \
    static_assert(offsetof(type, field) == (offset), #type "." #field " has moved")
#define FIXED(type, size) static_assert(sizeof(type) == (size), #type " must not grow")
#define IS(name, value) static_assert((name) == (value), #name " has changed")

#endif
