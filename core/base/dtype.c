#include "dtype.h"

#include <strings.h>

static const struct {
    tn_dtype dtype;
    const char *name, *long_name;
} names[] = {
    {TN_BOOL, "bool", "bool"},     {TN_I8, "i8", "int8"},           {TN_U8, "u8", "uint8"},
    {TN_I32, "i32", "int32"},      {TN_I64, "i64", "int64"},        {TN_F16, "f16", "float16"},
    {TN_BF16, "bf16", "bfloat16"}, {TN_F32, "f32", "float32"},      {TN_F64, "f64", "float64"},
    {TN_C64, "c64", "complex64"},  {TN_C128, "c128", "complex128"}, {TN_I16, "i16", "int16"},
    {TN_U16, "u16", "uint16"},
};

const tn_dtype every_dtype[] = {TN_BOOL, TN_INTEGERS, TN_FLOATS, TN_COMPLEXES, TN_INTEGERS_16, 0};

const tn_dtype *tn_dtype_list(void) {
    return every_dtype;
}

const char *tn_dtype_name(tn_dtype dtype) {
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].dtype == dtype)
            return names[i].name;
    return NULL;
}

const char *dtype_text(tn_dtype dtype) {
    const char *name = tn_dtype_name(dtype);
    return name ? name : "an unknown dtype";
}

tn_dtype dtype_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(name, names[i].name) == 0 || strcasecmp(name, names[i].long_name) == 0)
            return names[i].dtype;
    return 0;
}

tn_status tn_dtype_parse(const char *name, tn_dtype *dtype) {
    TRY(not_null(name));
    TRY(not_null(dtype));
    if (!dtype_named(name))
        return invalid("unknown dtype '%s'; the dtypes are %s", name, dtypes_text(every_dtype).chars);
    *dtype = dtype_named(name);
    return TN_OK;
}

bool dtype_in(tn_dtype dtype, const tn_dtype *list) {
    while (*list && *list != dtype)
        list++;
    return *list != 0;
}

text dtypes_text(const tn_dtype *list) {
    text result = {""};
    for (; *list; list++)
        text_append_item(&result, tn_dtype_name(*list));
    return result;
}
