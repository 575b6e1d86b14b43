/* The graph library's inputs and outputs: with strides, on a device, in place, and on the caller's stream.
 * The provider's tests cover the rest. This does not use support.h, whose names are also the library's. */
#include <libgen.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "graph/ir/calls.h"
#include "graph/ir/views.h"
#include "graph/run/graph.h"

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

static session owner;
static graph *built;
static tn_device device;
static const tn_device host = {TN_DEVICE_CPU, 0};

static void must(tn_status status) {
    if (status != TN_OK)
        print_error("%s / %s\n", failure_message(), tn_last_error());
    assert_int_equal(status, TN_OK);
}

/* ---- Graphs of two square matrices x and y, with two outputs of the same shape ---- */

typedef struct example {
    graph_source source; /* First, so that a cast finds the rest. */
    void (*build)(trace *tracer, node *x, node *y, node **outputs);
    void (*expect)(const float *x, const float *y, int side, int row, int column, float *outputs);
} example;

#define BUILD(name) static void name(trace *tracer, node *x, node *y, node **outputs)
#define EXPECT(name)                                                                                         \
    static void name(const float *x, const float *y, int side, int row, int column, float *outputs)
#define AT(matrix, i, j) (matrix)[(i)*side + (j)]

BUILD(add_and_keep) {
    outputs[0] = binary(tracer, "add", x, y);
    outputs[1] = y;
}
EXPECT(added_and_kept) {
    outputs[0] = AT(x, row, column) + AT(y, row, column);
    outputs[1] = AT(y, row, column);
}

BUILD(read_after_write) {
    outputs[0] = binary(tracer, "add", x, y);
    outputs[1] = binary(tracer, "sub", outputs[0], last_axes_swapped(tracer, x));
}
EXPECT(read_afterwards) {
    outputs[0] = AT(x, row, column) + AT(y, row, column);
    outputs[1] = outputs[0] - AT(x, column, row);
}

BUILD(swap) {
    outputs[0] = last_axes_swapped(tracer, y);
    outputs[1] = x;
}
EXPECT(swapped) {
    outputs[0] = AT(y, column, row);
    outputs[1] = AT(x, row, column);
}

BUILD(multiply_and_shift) {
    dim side = x->shape.axes[0];
    outputs[0] = binary(tracer, "matmul", x, y);
    outputs[1] = concatenated(tracer,
                              NODES(narrowed(tracer, outputs[0], 0, fixed(0), fixed(1)),
                                    narrowed(tracer, y, 0, fixed(0), dim_sub(side, fixed(1)))),
                              0);
}
EXPECT(multiplied_and_shifted) {
    outputs[0] = 0;
    for (int k = 0; k < side; k++)
        outputs[0] += AT(x, row, k) * AT(y, k, column);
    outputs[1] = row == 0 ? outputs[0] : AT(y, row - 1, column);
}

BUILD(clip_twice) {
    outputs[0] = call(tracer, OP_WITH("clip", {"min", tn_f64(1)}), NODES(x));
    outputs[1] = call(tracer, OP_WITH("clip", {"max", tn_f64(1)}), NODES(y));
}

static void trace_example(const graph_source *source, trace *tracer, node *const *inputs, node **outputs) {
    if (!owner.records.first)
        record_claimed(&owner.records, "example", "Example", 1);
    tracer->origin = owner.records.first;
    ((const example *)source)->build(tracer, inputs[0], inputs[1], outputs);
    for (int i = 0; i < 2; i++)
        outputs[i] = add_result(tracer, outputs[i]);
}

#define SOURCE                                                                                               \
    { 2, 2, (const source_input[]){{TN_F32, false}, {TN_F32, false}}, trace_example }
static const example examples[] = {{SOURCE, add_and_keep, added_and_kept},
                                   {SOURCE, read_after_write, read_afterwards},
                                   {SOURCE, swap, swapped},
                                   {SOURCE, multiply_and_shift, multiplied_and_shifted}};
static const example clips = {SOURCE, clip_twice, NULL};

BUILD(chain) {
    outputs[0] = binary(tracer, "add", x, y);
    for (int i = 0; i < 3; i++)
        outputs[0] = binary(tracer, "add", outputs[0], outputs[0]);
    outputs[1] = binary(tracer, "sub", outputs[0], y);
}
EXPECT(chained) {
    outputs[0] = 8 * (AT(x, row, column) + AT(y, row, column));
    outputs[1] = outputs[0] - AT(y, row, column);
}
static const example five_calls = {SOURCE, chain, chained};

static int launches;

static void count_launches(__attribute__((unused)) void *user, __attribute__((unused)) int32_t level,
                           const char *message) {
    launches += strstr(message, "launch of a") != NULL;
}

/* `library` is a fixture whose device has the name `device_name`. */
static void begin(const example *wanted, const char *library, const char *device_name, const char *list) {
    char program[PATH_MAX] = "", text[2 * PATH_MAX];
    assert_true(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
    snprintf(text, sizeof text,
             "[backend.cpu_simd]\nlibrary = cpu_simd.so\n[backend.acme]\nlibrary = %s/%s\ndevice = auto",
             dirname(program), library);

    tn_context_options options = {
        .size = sizeof options, .config_text = text, .threads = 1, .log = count_launches};
    must(session_begin(&owner, list, &options));
    must(tn_device_parse(owner.tenon.context, device_name, &device));
    must(graph_create(&owner, &wanted->source, &built));
}

static void end(void) {
    graph_destroy(built);
    session_end(&owner);
}

/* ---- Matrices in buffers ---- */

enum { MAX_SIDE = 5, BUFFER_ELEMENTS = 4 * MAX_SIDE * MAX_SIDE, UNTOUCHED = -77 };
typedef enum layout_kind { ROW_MAJOR, TRANSPOSED, WITH_GAPS, BACKWARDS, SHIFTED, LAYOUT_KINDS } layout_kind;

typedef struct matrix {
    tn_tensor tensor;
    tn_tensor *buffer;
    int64_t shape[2], strides[2];
} matrix;

static void view_buffer(matrix *made, tn_tensor *buffer, layout_kind kind, int64_t side) {
    const int64_t strides[LAYOUT_KINDS][2] = {
        {side, 1}, {1, side}, {2 * side + 1, 2}, {-side, -1}, {side, 1}};
    const int64_t starts[LAYOUT_KINDS] = {[WITH_GAPS] = 3, [BACKWARDS] = side * side, [SHIFTED] = 1};
    *made = (matrix){*buffer, buffer, {side, side}, {strides[kind][0], strides[kind][1]}};
    made->tensor.rank = 2;
    made->tensor.shape = made->shape;
    made->tensor.strides = made->strides;
    made->tensor.byte_offset = (uint64_t)starts[kind] * sizeof(float);
}

static int64_t place_of(const matrix *held, int row, int column) {
    return (int64_t)(held->tensor.byte_offset / sizeof(float)) + row * held->strides[0] +
           column * held->strides[1];
}

static void copy_buffer(const tn_tensor *buffer, float *values, bool is_read, void *stream) {
    tn_tensor on_host = tn_tensor_of(values, TN_F32, 1, buffer->shape);
    must(tn_tensor_copy(owner.tenon.context, is_read ? buffer : &on_host, is_read ? &on_host : buffer,
                        stream));
}

/* `values` is row-major, or NULL. */
static void make_matrix(matrix *made, tn_device where, layout_kind kind, int side, const float *values) {
    tn_tensor *buffer;
    must(tn_tensor_create(owner.tenon.context, where, TN_F32, 1, (int64_t[]){BUFFER_ELEMENTS}, &buffer));
    view_buffer(made, buffer, kind, side);

    float whole[BUFFER_ELEMENTS];
    for (int i = 0; i < BUFFER_ELEMENTS; i++)
        whole[i] = UNTOUCHED;
    for (int i = 0; values && i < side * side; i++)
        whole[place_of(made, i / side, i % side)] = values[i];
    copy_buffer(buffer, whole, false, NULL);
    must(tn_synchronize(owner.tenon.context, where, NULL));
}

static int draw(int count) {
    static unsigned seed = 1;
    return rand_r(&seed) % count;
}

/* Each output has a buffer of its own, is its input, or is another view of the input's buffer. Nothing in the
 * buffer changes but the output's elements. */
static void run_at_random(const example *chosen) {
    int side = 1 + draw(MAX_SIDE);
    float values[2][MAX_SIDE * MAX_SIDE], wanted[2][BUFFER_ELEMENTS], found[BUFFER_ELEMENTS];
    matrix inputs[2], outputs[2];
    for (int i = 0; i < 2; i++) {
        for (int element = 0; element < side * side; element++)
            values[i][element] = (float)draw(20);
        layout_kind kind = draw(LAYOUT_KINDS);
        make_matrix(&inputs[i], draw(2) ? device : host, kind, side, values[i]);

        int sharing = draw(3);
        if (sharing == 0)
            make_matrix(&outputs[i], draw(2) ? device : host, draw(LAYOUT_KINDS), side, NULL);
        else
            view_buffer(&outputs[i], inputs[i].buffer, sharing == 1 ? kind : (layout_kind)draw(LAYOUT_KINDS),
                        side);
        copy_buffer(outputs[i].buffer, wanted[i], true, NULL);
    }

    for (int element = 0; element < side * side; element++) {
        float results[2];
        chosen->expect(values[0], values[1], side, element / side, element % side, results);
        for (int i = 0; i < 2; i++)
            wanted[i][place_of(&outputs[i], element / side, element % side)] = results[i];
    }

    must(graph_run(built, (tn_tensor[]){inputs[0].tensor, inputs[1].tensor},
                   (tn_tensor[]){outputs[0].tensor, outputs[1].tensor}, NULL));
    for (int i = 0; i < 2; i++) {
        copy_buffer(outputs[i].buffer, found, true, NULL);
        assert_memory_equal(found, wanted[i], sizeof found);
        if (outputs[i].buffer != inputs[i].buffer)
            tn_tensor_destroy(outputs[i].buffer);
        tn_tensor_destroy(inputs[i].buffer);
    }
}

TEST(any_strides_device_and_overlap_give_the_same_results) {
    static const char *const kernels[] = {"add sub matmul copy", "add sub matmul", "sub"};
    for (size_t set = 0; set < COUNT_OF(kernels); set++)
        for (size_t i = 0; i < COUNT_OF(examples); i++) {
            setenv("SMALL_KERNELS", kernels[set], 1);
            begin(&examples[i], "small_devices.so", "small:1", "acme:1,cpu_simd");
            for (int run = 0; run < 400; run++)
                run_at_random(&examples[i]);
            end();
        }
}

static void assert_only_call(const char *op, const char *backend) {
    const call_stats *stats = owner.records.first->stats;
    assert_string_equal(stats->op, op);
    assert_string_equal(stats->backend, backend);
    assert_null(stats->next);
}

TEST(an_update_in_place_is_one_call_where_the_memory_is) {
    setenv("SMALL_KERNELS", "add copy", 1);
    for (int is_on_device = 0; is_on_device < 2; is_on_device++) {
        begin(&examples[0], "small_devices.so", "small", is_on_device ? "cpu_simd,acme" : "acme,cpu_simd");
        matrix x, y;
        make_matrix(&x, is_on_device ? device : host, WITH_GAPS, 3, NULL);
        make_matrix(&y, is_on_device ? device : host, TRANSPOSED, 3, NULL);

        tn_tensor both[] = {x.tensor, y.tensor};
        must(graph_run(built, both, both, NULL));
        assert_only_call("add", is_on_device ? "acme" : "cpu_simd");
        tn_tensor_destroy(x.buffer);
        tn_tensor_destroy(y.buffer);
        end();
    }
}

/* The lazy device does a stream's work only when something waits for that stream. */
TEST(work_is_enqueued_on_the_callers_stream) {
    begin(&clips, "lazy_device.so", "lazy", "acme,cpu_simd");
    void *stream;
    float found[BUFFER_ELEMENTS];
    matrix x, y;
    must(tn_stream_create(owner.tenon.context, device, &stream));
    make_matrix(&x, device, ROW_MAJOR, 2, (float[]){0, 0, 0, 5});
    make_matrix(&y, device, ROW_MAJOR, 2, (float[]){0, 0, 0, 5});

    tn_tensor both[] = {x.tensor, y.tensor};
    must(graph_run(built, both, both, stream));
    copy_buffer(x.buffer, found, true, NULL);
    assert_memory_equal(found, ((float[]){0, 0, 0, 5}), 4 * sizeof(float));
    copy_buffer(x.buffer, found, true, stream);
    assert_memory_equal(found, ((float[]){1, 1, 1, 5}), 4 * sizeof(float));

    tn_tensor_destroy(x.buffer);
    tn_tensor_destroy(y.buffer);
    end();
}

/* ---- Replay ---- */

typedef struct buffer_set {
    matrix inputs[2], outputs[2];
} buffer_set;

static void make_buffers(buffer_set *made, tn_device where, layout_kind kind, int side) {
    for (int i = 0; i < 2; i++) {
        make_matrix(&made->inputs[i], where, kind, side, NULL);
        make_matrix(&made->outputs[i], where, kind, side, NULL);
    }
}

static void free_buffers(const buffer_set *freed) {
    for (int i = 0; i < 2; i++) {
        tn_tensor_destroy(freed->inputs[i].buffer);
        tn_tensor_destroy(freed->outputs[i].buffer);
    }
}

/* Runs `five_calls` on new values, checks its results, and returns its number of launches. */
static int launches_of_a_run(const buffer_set *buffers) {
    int side = (int)buffers->inputs[0].shape[0];
    float values[2][MAX_SIDE * MAX_SIDE], whole[BUFFER_ELEMENTS] = {0};
    for (int i = 0; i < 2; i++) {
        for (int element = 0; element < side * side; element++)
            whole[place_of(&buffers->inputs[i], element / side, element % side)] = values[i][element] =
                (float)draw(1000);
        copy_buffer(buffers->inputs[i].buffer, whole, false, NULL);
    }

    launches = 0;
    must(graph_run(built, (tn_tensor[]){buffers->inputs[0].tensor, buffers->inputs[1].tensor},
                   (tn_tensor[]){buffers->outputs[0].tensor, buffers->outputs[1].tensor}, NULL));
    for (int i = 0; i < 2; i++) {
        copy_buffer(buffers->outputs[i].buffer, whole, true, NULL);
        for (int element = 0; element < side * side; element++) {
            float results[2];
            chained(values[0], values[1], side, element / side, element % side, results);
            assert_true(whole[place_of(&buffers->outputs[i], element / side, element % side)] == results[i]);
        }
    }
    return launches;
}

static int begin_replays(__attribute__((unused)) void **state) {
    setenv("SMALL_KERNELS", "add sub copy", 1);
    setenv("TENON_LOG", "info", 1);
    return setenv("SMALL_REPLAYS", "1", 1);
}

static int end_replays(__attribute__((unused)) void **state) {
    unsetenv("TENON_LOG");
    unsetenv("SMALL_ADDRESSES");
    unsetenv("SMALL_ALIGNMENT");
    return unsetenv("SMALL_REPLAYS");
}

static void assert_launches_after_the_first_run(bool is_on_device, layout_kind kind, int expected) {
    begin(&five_calls, "small_devices.so", "small", "acme,cpu_simd");
    buffer_set buffers;
    make_buffers(&buffers, is_on_device ? device : host, kind, 3);
    assert_int_equal(launches_of_a_run(&buffers), 5);
    for (int run = 0; run < 3; run++)
        assert_int_equal(launches_of_a_run(&buffers), expected);
    free_buffers(&buffers);
    end();
}

TEST(a_program_that_has_run_before_is_one_launch) {
    assert_launches_after_the_first_run(false, ROW_MAJOR, 1);
    setenv("SMALL_ADDRESSES", "1", 1);
    assert_launches_after_the_first_run(true, ROW_MAJOR, 1);
}

/* Only the first two doublings use none of the caller's tensors. */
TEST(a_call_on_the_callers_handle_or_on_a_misaligned_operand_is_not_captured) {
    assert_launches_after_the_first_run(true, ROW_MAJOR, 4);
    setenv("SMALL_ADDRESSES", "1", 1);
    setenv("SMALL_ALIGNMENT", "256", 1);
    assert_launches_after_the_first_run(true, ROW_MAJOR, 1);
    assert_launches_after_the_first_run(true, SHIFTED, 4);
}

TEST(each_set_of_buffers_has_its_own_captures) {
    setenv("SMALL_ADDRESSES", "1", 1);
    begin(&five_calls, "small_devices.so", "small", "acme,cpu_simd");
    buffer_set sets[12];
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        make_buffers(&sets[i], device, ROW_MAJOR, 2);

    for (int round = 0; round < 3; round++)
        for (int i = 0; i < 2; i++)
            assert_int_equal(launches_of_a_run(&sets[i]), round == 0 ? 5 : 1);
    for (int run = 0; run < 200; run++)
        launches_of_a_run(&sets[draw(COUNT_OF(sets))]);

    for (size_t i = 0; i < COUNT_OF(sets); i++)
        free_buffers(&sets[i]);
    end();
}

TEST(captures_are_made_again_when_the_workspace_has_moved) {
    begin(&five_calls, "small_devices.so", "small", "acme,cpu_simd");
    buffer_set small, large;
    make_buffers(&small, host, ROW_MAJOR, 2);
    make_buffers(&large, host, ROW_MAJOR, MAX_SIDE);

    const struct {
        const buffer_set *buffers;
        int launches;
    } runs[] = {{&small, 5}, {&small, 1}, {&large, 5}, {&small, 5}, {&large, 1}, {&small, 1}};
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        assert_int_equal(launches_of_a_run(runs[i].buffers), runs[i].launches);

    free_buffers(&small);
    free_buffers(&large);
    end();
}

static void assert_refused(const tn_tensor *inputs, const tn_tensor *outputs, const char *words) {
    assert_int_equal(graph_run(built, inputs, outputs, NULL), TN_INVALID_ARGUMENT);
    if (!strstr(failure_message(), words))
        assert_string_equal(failure_message(), words);
}

TEST(tensors_that_do_not_suit_the_graph_are_refused) {
    begin(&examples[0], "small_devices.so", "small", "cpu_simd");
    float values[4][6] = {0};
    tn_tensor inputs[2], outputs[2];
    for (int i = 0; i < 2; i++) {
        static const int64_t lengths[] = {2, 3};
        inputs[i] = tn_tensor_of(values[i], TN_F32, 2, lengths);
        outputs[i] = tn_tensor_of(values[2 + i], TN_F32, 2, lengths);
    }
    tn_output_shape shapes[2];
    must(graph_output_shapes(built, inputs, shapes));
    assert_memory_equal(shapes[1].shape, inputs[1].shape, 2 * sizeof(int64_t));
    must(graph_run(built, inputs, outputs, NULL));

    outputs[1].shape = (int64_t[]){3, 2};
    assert_refused(inputs, outputs, "output 1 must be f32 [2, 3]");
    inputs[0].device = device;
    assert_refused(inputs, outputs, "the list of backends has none there");
    inputs[1].device = (tn_device){device.type, 1};
    assert_refused(inputs, outputs, "only one device");
    inputs[0].dtype = TN_F64;
    assert_refused(inputs, outputs, "input 0 must be f32");
    end();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_strides_device_and_overlap_give_the_same_results),
        cmocka_unit_test(an_update_in_place_is_one_call_where_the_memory_is),
        cmocka_unit_test(work_is_enqueued_on_the_callers_stream),
        cmocka_unit_test_setup_teardown(a_program_that_has_run_before_is_one_launch, begin_replays,
                                        end_replays),
        cmocka_unit_test_setup_teardown(
            a_call_on_the_callers_handle_or_on_a_misaligned_operand_is_not_captured, begin_replays,
            end_replays),
        cmocka_unit_test_setup_teardown(each_set_of_buffers_has_its_own_captures, begin_replays, end_replays),
        cmocka_unit_test_setup_teardown(captures_are_made_again_when_the_workspace_has_moved, begin_replays,
                                        end_replays),
        cmocka_unit_test(tensors_that_do_not_suit_the_graph_are_refused),
    };
    puts("== graph");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
