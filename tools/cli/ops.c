/* tenon ops. */
#include <string.h>

#include "escape.h"
#include "print.h"
#include "roster.h"

static bool claims(const roster *all, uint32_t backend, const tn_schema *schema, tn_dtype dtype) {
    return all->members[backend].info &&
           tn_backend_claims(all->context, all->members[backend].config->name, schema->name, dtype);
}

static void print_support(const roster *all, const tn_schema *schema) {
    const char *label = schema->name;
    for (uint32_t backend = 0; backend < all->count; backend++) {
        char row[128] = "";
        for (const tn_dtype *dtype = tn_dtype_list(); *dtype; dtype++)
            APPEND(row, "%5s", claims(all, backend, schema, *dtype) ? "x" : ".");
        if (!strchr(row, 'x'))
            continue;
        printf("%-19s%-13s%s\n", label, all->members[backend].config->name, row);
        label = "";
    }
    if (*label)
        printf("%-19s(none)\n", label);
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
        for (size_t i = has_default; i < COUNT_OF(flags); i++)
            if (field->flags & flags[i].flag)
                APPEND(notes, ", %s", flags[i].words);
        printf("  %-21s %s (%s)\n", field->name, field->summary, notes);
    }
}

static void print_schema(const roster *all, const tn_schema *schema) {
    printf("%s, version %u: %s\n", schema->name, schema->version, schema->summary);
    print_fields("Inputs", schema->inputs);
    print_fields("Attributes", schema->attrs);
    print_fields("Outputs", schema->outputs);
    putchar('\n');
    print_heading();
    print_support(all, schema);
}

static void print_fields_json(const char *key, const tn_field *const *fields) {
    printf(",\n   \"%s\": [", key);
    for (const tn_field *const *next = fields; *next; next++) {
        const tn_field *field = *next;
        put_json_member(stdout, next == fields ? "{" : ", {", "name", field->name);
        put_json_member(stdout, ", ", "type", type_name(field));
        put_json_member(stdout, ", ", "summary", field->summary);
        if (field->default_value.type == TN_VALUE_STRING)
            put_json_member(stdout, ", ", "default", field->default_value.string);
        else if (field->default_value.type != TN_VALUE_NONE)
            printf(", \"default\": %s", value_words(field->default_value).text);
        for (size_t i = 0; i < COUNT_OF(flags); i++)
            printf(", \"%s\": %s", flags[i].key, field->flags & flags[i].flag ? "true" : "false");
        putchar('}');
    }
    putchar(']');
}

static void print_schema_json(const roster *all, const tn_schema *schema) {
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
            if (claims(all, backend, schema, *dtype))
                printf("%s\"%s\"", listed++ ? ", " : "", all->members[backend].config->name);
        putchar(']');
    }
    fputs("}}", stdout);
}

static void print_all(const roster *all, bool json) {
    const tn_schema *schema;
    if (!json)
        print_heading();
    for (uint32_t i = 0; (schema = tn_schema_at(i)); i++) {
        fputs(!json ? "" : i ? ",\n  " : "[\n  ", stdout);
        (json ? print_schema_json : print_support)(all, schema);
    }
    fputs(json ? "\n]" : "", stdout);
}

static int ops_main(int argc, char **argv) {
    bool json;
    const tn_schema *schema = NULL;
    CHECK(parse_json_flag(argc, argv, &json));
    if (argc - optind > 1)
        return bad_usage("ops takes one operator, but also got '%s'", argv[optind + 1]);
    if (optind < argc)
        CHECK(find_schema(argv[optind], &schema));
    roster all;
    CHECK(roster_open(&all, NULL, LOAD_SECONDS));
    if (schema)
        (json ? print_schema_json : print_schema)(&all, schema);
    else
        print_all(&all, json);
    fputs(json ? "\n" : "", stdout);
    tn_context_destroy(all.context);
    return SUCCESS;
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
