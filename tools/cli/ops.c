/* tenon ops: lists the operators and their kernels, or shows one operator's schema. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "conformance/io/escape.h"
#include "op_list.h"

static void print_support(const backend_list *all, const tn_schema *schema) {
    const char *label = schema->name;
    for (uint32_t backend = 0; backend < all->count; backend++) {
        char row[128] = "";
        for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
            APPEND(row, "%5s",
                   backend_claims(all, &all->backends[backend], schema->name, *dtype) ? "x" : ".");
        if (!strchr(row, 'x'))
            continue;
        printf("%-18s %-12s %s\n", label, all->backends[backend].config->name, row);
        label = "";
    }

    if (*label)
        printf("%-18s (none)\n", label);
}

static void print_heading(void) {
    printf("%-19s%-13s", "OPERATOR", "BACKEND");
    for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
        printf("%5s", tn_dtype_name(*dtype));
    putchar('\n');
}

static const char *type_name(const tn_field *field) {
    static const char *const names[] = {"tensor", "i64",   "u64",  "f64",   "bool",
                                        "string", "dtype", "list", "number"};
    return field->type < COUNT_OF(names) ? names[field->type] : "unknown";
}

static const struct {
    uint32_t flag;
    const char *words, *key;
} flags[] = {
    {TN_FIELD_OPTIONAL, "optional", "optional"},   {TN_FIELD_HOST, "on the host", "host"},
    {TN_FIELD_VARIADIC, "repeatable", "variadic"}, {TN_FIELD_IN_PLACE, "may be the output", "in_place"},
    {TN_FIELD_RUN_TIME, "run-time", "run_time"},
};

static void print_fields(const char *title, const tn_field *const *fields) {
    if (*fields)
        printf("\n%s:\n", title);
    for (; *fields; fields++) {
        const tn_field *field = *fields;
        char notes[512] = "";
        bool has_default = field->default_value.type != TN_VALUE_NONE;
        APPEND(notes, "%s", type_name(field));
        if (has_default)
            APPEND(notes, ", default %s", value_words(field->default_value).text);

        uint32_t shown = field->flags;
        if (has_default)
            shown &= ~(uint32_t)TN_FIELD_OPTIONAL; /* A default says that already. */
        for (size_t i = 0; i < COUNT_OF(flags); i++)
            if (shown & flags[i].flag)
                APPEND(notes, ", %s", flags[i].words);

        printf("  %-21s %s (%s)\n", field->name, field->summary, notes);
    }
}

static void print_schema(const backend_list *all, const tn_schema *schema) {
    printf("%s, version %u: %s\n", schema->name, schema->version, schema->summary);
    print_fields("Inputs", schema->inputs);
    print_fields("Attributes", schema->attrs);
    print_fields("Outputs", schema->outputs);
    putchar('\n');
    print_heading();
    print_support(all, schema);
}

static void print_default_json(tn_value value) {
    bool is_text = value.type == TN_VALUE_STRING || value.type == TN_VALUE_DTYPE;
    bool is_no_json_number = value.type == TN_VALUE_F64 && !isfinite(value.f);
    if (is_text || is_no_json_number)
        put_json_member(stdout, ", ", "default", value_words(value).text);
    else if (value.type == TN_VALUE_LIST)
        printf(", \"default\": %s", list_words(value.list, value.count).text);
    else if (value.type != TN_VALUE_NONE)
        printf(", \"default\": %s", value_words(value).text);
}

static void print_fields_json(const char *key, const tn_field *const *fields) {
    printf(",\n   \"%s\": [", key);
    for (const tn_field *const *next = fields; *next; next++) {
        const tn_field *field = *next;
        put_json_member(stdout, next == fields ? "{" : ", {", "name", field->name);
        put_json_member(stdout, ", ", "type", type_name(field));
        put_json_member(stdout, ", ", "summary", field->summary);
        print_default_json(field->default_value);
        for (size_t i = 0; i < COUNT_OF(flags); i++)
            printf(", \"%s\": %s", flags[i].key, json_bool(field->flags & flags[i].flag));
        putchar('}');
    }
    putchar(']');
}

static void print_schema_json(const backend_list *all, const tn_schema *schema) {
    put_json_member(stdout, "{", "name", schema->name);
    printf(", \"version\": %u", schema->version);
    put_json_member(stdout, ", ", "summary", schema->summary);

    print_fields_json("inputs", schema->inputs);
    print_fields_json("attributes", schema->attrs);
    print_fields_json("outputs", schema->outputs);

    fputs(",\n   \"dtypes\": {", stdout);
    for (const tn_dtype *dtype = schema->dtypes; *dtype; dtype++) {
        printf("%s\"%s\": [", dtype == schema->dtypes ? "" : ", ", tn_dtype_name(*dtype));
        for (uint32_t backend = 0, listed = 0; backend < all->count; backend++)
            if (backend_claims(all, &all->backends[backend], schema->name, *dtype))
                printf("%s\"%s\"", listed++ ? ", " : "", all->backends[backend].config->name);
        putchar(']');
    }
    fputs("}}", stdout);
}

static void print_one(const backend_list *all, const tn_schema *schema, bool json) {
    if (!json) {
        print_schema(all, schema);
        return;
    }
    print_schema_json(all, schema);
    putchar('\n');
}

static void print_all_json(const backend_list *all, const op_list *chosen) {
    for (uint32_t i = 0; i < chosen->count; i++) {
        fputs(i ? ",\n  " : "[\n  ", stdout);
        print_schema_json(all, chosen->ops[i].schema);
    }
    puts("\n]");
}

static void print_all(const backend_list *all, const op_list *chosen, bool json) {
    if (json) {
        print_all_json(all, chosen);
        return;
    }
    print_heading();
    for (uint32_t i = 0; i < chosen->count; i++)
        print_support(all, chosen->ops[i].schema);
}

static int ops_main(int argc, char **argv) {
    bool json;
    CHECK(parse_json_flag(argc, argv, &json));
    int name_count = argc - optind;
    if (name_count > 1)
        return bad_usage("ops takes one operator, but also got '%s'", argv[optind + 1]);

    backend_list all;
    CHECK(backend_list_open(&all, LOAD_SECONDS));
    op_list chosen;
    int status = op_list_choose(&chosen, &all, argv + optind, name_count);
    if (status == SUCCESS && name_count == 1)
        print_one(&all, chosen.ops[0].schema, json);
    else if (status == SUCCESS)
        print_all(&all, &chosen, json);

    free(chosen.ops);
    tn_context_destroy(all.context);
    return status;
}

const command ops_command = {
    .name = "ops",
    .summary = "list the operators, or show one's schema",
    .run = ops_main,
    .help = "Usage: tenon ops [OP] [--json]\n\n"
            "Shows which available backend has a kernel for which operator and dtype. With an\n"
            "operator, also shows its inputs, attributes and outputs.\n\n"
            "Example:\n  tenon ops requantize\n",
};
