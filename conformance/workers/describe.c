#include "describe.h"

static const char *const layout_words[LAYOUT_COUNT] = {
    [DENSE] = "",
    [OFFSET] = " off alignment",
    [SLICED] = " sliced",
    [STEPPED] = " stepped",
    [TRANSPOSED] = " transposed",
    [SWAPPED] = " with its last axes swapped",
    [REVERSED] = " reversed",
    [FLIPPED] = " flipped",
    [BROADCAST] = " broadcast along rows",
    [REPEATED] = " with repeated rows",
    [OVERLAPPING] = " overlapping",
    [FAR] = " with a stride past 2^32",
    [WIDE] = " with a stride past 2^30",
    [WIDE_BYTES] = " with a stride past 2^30 bytes",
    [GIVEN] = " with the strides ",
    [CHANNELS_LAST] = " channels-last",
    [HEADS_INSIDE] = " with its heads inside the sequence",
    [PADDED_ROWS] = " with padded rows",
    [HALF_ROWS] = " as half of each row",
    [PADDED_MATRICES] = " with unused rows after each matrix",
    [CHANNEL_SLICE] = " channels-last with unused channels",
    [FUSED_HEADS] = " cut from a fused qkv",
    [PADDED_COLUMNS] = " with its last two axes swapped and padded columns",
    [SWAPPED_HEADS] = " with its heads inside and its last two axes swapped",
};

static const char *const scenario_words[SCENARIO_COUNT] = {
    [PLAIN] = "",
    [AFTER_DECOYS] = ", after similar calls",
    [CONCURRENT] = ", from several threads",
    [EVERY_BUDGET] = ", under every thread budget",
    [REUSED] = ", rerun on changed inputs",
    [CROWDED] = ", among many other plans",
    [INTERLEAVED] = ", in turns with another plan",
    [MEASURED] = ", repeated while memory is measured",
    [STREAMS] = ", on several streams",
    [AFTER_ZEROS] = ", after a run of the plan on zeros",
};

static const char *filling_words(filling chosen) {
    if (chosen == NEEDLE)
        return " with one deciding element in each line";
    if (chosen == ASSORTED)
        return " with NaNs and odd values in some parts";
    if (chosen == POISONED)
        return " with NaN in one part";
    return chosen > CUSTOM ? " with terms whose sum is exact" : "";
}

static void describe_input(const char *name, const input_spec *input, char *line, size_t size) {
    append(line, size, ", %s %s%s%s%s", name, input->is_constant ? "const:" : "", tn_dtype_name(input->dtype),
           list_words(input->shape.lengths, input->shape.rank).text, layout_words[input->layout]);
    if (input->layout == GIVEN)
        append(line, size, "%s", list_words(input->strides, input->shape.rank).text);
    append(line, size, "%s", filling_words(input->filling));
    if (input->filling == LITERAL && shape_count(input->shape) == 1)
        append(line, size, " = %s", value_words(tn_f64(input->literals.values[0])).text);
}

void describe_case(const tn_schema *schema, const test_case *test, char *line, size_t size) {
    append(line, size, "%s", test->op);
    for (uint32_t i = 0; i < TN_MAX_INPUT_FIELDS; i++) {
        if (test->inputs[i].dtype)
            describe_input(input_field(schema, i)->name, &test->inputs[i], line, size);
        if (is_alias(test, i))
            append(line, size, " in the memory of %s", schema->inputs[0]->name);
    }

    tn_attr attrs[TN_MAX_ATTRS];
    for (uint32_t i = 0, count = case_attrs(test, attrs); i < count; i++)
        if (attrs[i].value.type != TN_VALUE_NONE)
            append(line, size, ", %s=%s", attrs[i].name, value_words(attrs[i].value).text);

    for (uint32_t i = 0; i <= test->extra_outputs; i++)
        if (test->output_layouts[i] != DENSE)
            append(line, size, ", %s%s", schema->outputs[i]->name,
                   test->output_layouts[i] == GIVEN ? " strided" : layout_words[test->output_layouts[i]]);
    for (uint32_t i = required_outputs(schema); i <= test->extra_outputs; i++)
        if (has_output(test, i))
            append(line, size, ", with %s", schema->outputs[i]->name);

    if (test->in_place)
        append(line, size, ", in place on %s", input_field(schema, (uint32_t)test->in_place - 1)->name);
    append(line, size, "%s", scenario_words[test->scenario]);
}
