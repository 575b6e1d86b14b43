/* The words of a key:
 *
 *     for each input:   the tensor, and then its elements if they decide a shape
 *     for each output:  its dtype, and the tensor
 *     for each input:   its alias
 *     the devices that the run avoids
 *
 * A tensor is: device type, device index, rank, lengths, whether it has strides, any strides. */
#include "key.h"

#include <string.h>

#include <tenon/plugin.h>

#include "core/base/hash.h"
#include "graph/ir/folding.h"

enum { TENSOR_WORDS = 5 };

/* ---- Writing ---- */

static bool has_strides(const tn_tensor *tensor) {
    uint64_t dense = 1;
    for (int32_t axis = tensor->strides ? tensor->rank : 0; axis-- > 0;) {
        if (tensor->shape[axis] != 1 && (uint64_t)tensor->strides[axis] != dense)
            return tn_tensor_count(tensor) != 0;
        dense *= (uint64_t)tensor->shape[axis];
    }
    return false;
}

static void put(run_key *key, int64_t word) {
    key->words[key->count++] = word;
}

static void put_tensor(run_key *key, const tn_tensor *tensor) {
    put(key, is_on_host(tensor) ? TN_DEVICE_CPU : tensor->device.type);
    put(key, tensor->device.index);
    put(key, tensor->rank);
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        put(key, tensor->shape[axis]);

    bool is_strided = has_strides(tensor);
    put(key, is_strided);
    for (int32_t axis = 0; is_strided && axis < tensor->rank; axis++)
        put(key, tensor->shape[axis] == 1 ? 0 : tensor->strides[axis]);
}

/* The most words that a tensor needs, without its elements. */
static int64_t checked_words(const tn_tensor *tensor, const char *role, int32_t index) {
    if (tensor->rank < 0 || tensor->rank > TN_MAX_RANK)
        invalid("%s %d has rank %d; the limit is %d", role, index, tensor->rank, TN_MAX_RANK);
    return TENSOR_WORDS + 2 * tensor->rank;
}

static int64_t checked_element_words(const source_input *wanted, const tn_tensor *input, int32_t index) {
    enum { MAX_ELEMENTS = 1 << 20 };
    if (input->dtype != wanted->dtype)
        invalid("input %d must be %s", index, tn_dtype_name(wanted->dtype));
    if (!wanted->decides_shape)
        return 0;

    int64_t count = tn_tensor_count(input);
    if (!is_on_host(input) || has_strides(input) || tn_dtype_is_complex(input->dtype) ||
        (count && !input->data))
        invalid("input %d decides a shape, so it must be real, row-major and in host memory", index);
    if (count < 0 || count > MAX_ELEMENTS)
        invalid("input %d decides a shape, so it may have at most %d elements", index, MAX_ELEMENTS);
    return count;
}

/* The bytes from a tensor's lowest element to its highest. On a device with handles they count from the
 * handle. */
typedef struct extent {
    const void *handle;
    uint64_t first, count;
} extent;

static extent extent_of(const engine *tenon, const tn_tensor *tensor) {
    uint32_t flags = 0;
    if (!is_on_host(tensor))
        check(tn_device_flags(tenon->context, tensor->device, &flags));

    uint64_t size = (uint64_t)tn_dtype_size(tensor->dtype);
    extent span = {.first = tensor->byte_offset, .count = size * (uint64_t)tn_tensor_count(tensor)};
    if (flags & TN_DEVICE_HANDLES)
        span.handle = tensor->data;
    else
        span.first += (uintptr_t)tensor->data;
    if (!has_strides(tensor))
        return span;

    span.count = size;
    for (int32_t axis = 0; axis < tensor->rank; axis++) {
        uint64_t reach = (uint64_t)(tensor->shape[axis] - 1) * (uint64_t)tensor->strides[axis] * size;
        bool is_backwards = tensor->strides[axis] < 0;
        span.first += is_backwards ? reach : 0;
        span.count += is_backwards ? -reach : reach;
    }
    return span;
}

/* The differences are unsigned, so each comparison tests whether one extent starts inside the other. */
static bool extents_meet(extent a, extent b) {
    return (a.first - b.first < b.count || b.first - a.first < a.count) && a.handle == b.handle && a.count &&
           b.count;
}

static bool on_one_device(const tn_tensor *a, const tn_tensor *b) {
    return is_on_host(a) ? is_on_host(b) : same_device(a->device, b->device);
}

static bool same_description(const tn_tensor *a, const tn_tensor *b) {
    int64_t words[2][TENSOR_WORDS + 2 * TN_MAX_RANK];
    run_key first = {.words = words[0]}, second = {.words = words[1]};
    put_tensor(&first, a);
    put_tensor(&second, b);
    return a->dtype == b->dtype && first.count == second.count &&
           memcmp(words[0], words[1], (size_t)first.count * sizeof(int64_t)) == 0;
}

static void put_aliases(run_key *key, const engine *tenon, const graph_source *source,
                        const tn_tensor *inputs, const tn_tensor *outputs, arena *memory) {
    extent *written = NEW(memory, extent, source->output_count);
    for (int32_t output = 0; output < source->output_count; output++)
        written[output] = extent_of(tenon, &outputs[output]);

    for (const tn_tensor *input = inputs; input < inputs + source->input_count; input++) {
        extent read = extent_of(tenon, input);
        int32_t alias = NO_ALIAS;
        for (int32_t output = 0; output < source->output_count; output++) {
            if (!extents_meet(read, written[output]) || !on_one_device(input, &outputs[output]))
                continue;
            bool is_exact = read.first == written[output].first && same_description(input, &outputs[output]);
            alias = is_exact && alias == NO_ALIAS ? output : PARTIAL_ALIAS;
        }
        put(key, alias);
    }
}

run_key make_key(const engine *tenon, const graph_source *source, const tn_tensor *inputs,
                 const tn_tensor *outputs, arena *memory) {
    int64_t room = 1;
    for (int32_t i = 0; i < source->input_count; i++) {
        room += checked_words(&inputs[i], "input", i);
        room += checked_element_words(&source->inputs[i], &inputs[i], i);
    }
    for (int32_t i = 0; outputs && i < source->output_count; i++)
        room += checked_words(&outputs[i], "output", i);

    run_key key = {.words = NEW(memory, int64_t, room)};
    for (int32_t i = 0; i < source->input_count; i++) {
        const tn_tensor *input = &inputs[i];
        put_tensor(&key, input);
        for (int64_t element = 0; source->inputs[i].decides_shape && element < tn_tensor_count(input);
             element++)
            put(&key, load_word((const char *)input->data + input->byte_offset, input->dtype, element));
    }
    key.input_words = key.count;
    for (int32_t i = 0; i < key.count; i++)
        key.input_hash = hash_add(key.input_hash, (uint64_t)key.words[i]);
    if (!outputs)
        return key;

    for (int32_t i = 0; i < source->output_count; i++) {
        put(&key, outputs[i].dtype);
        put_tensor(&key, &outputs[i]);
    }
    put_aliases(&key, tenon, source, inputs, outputs, memory);
    put(&key, 0);
    return key;
}

bool key_avoid_device(run_key *key, int32_t device) {
    int64_t *avoided = &key->words[key->count - 1];
    bool is_new = !(*avoided & only_device(device));
    *avoided |= only_device(device);
    return is_new;
}

/* ---- Reading. Whatever decides the positions of later words is specialised. ---- */

typedef struct key_reader {
    trace *tracer;
    const run_key *key;
    int32_t position;
} key_reader;

static dim take(key_reader *self) {
    int32_t position = self->position++;
    return symbol_at(self->tracer->env, position, self->key->words[position]);
}

static int32_t take_fixed(key_reader *self) {
    return (int32_t)specialize(take(self));
}

/* Equal lengths on the same axis of two inputs are nearly always one length, such as that of each layer's
 * cache. So they are guarded to stay equal, and all that follows from them is then computed once. */
static void unify_with_earlier_inputs(const trace *tracer, int32_t count, const shape *dims) {
    for (int32_t axis = 0; axis < dims->rank; axis++)
        for (const graph_argument *earlier = tracer->inputs; earlier < tracer->inputs + count; earlier++) {
            const shape *other = &earlier->value->shape;
            if (other->rank == dims->rank && assume_equal_if_traced_so(other->axes[axis], dims->axes[axis]))
                break;
        }
}

/* Sets the device and the layout, and returns the shape. `earlier` is the number of inputs before an input.
 */
static shape take_tensor(key_reader *self, graph_argument *taken, int32_t earlier) {
    tn_device id = {.type = take_fixed(self)};
    id.index = take_fixed(self);
    taken->device = device_index(self->tracer->tenon, id);
    taken->alias = NO_ALIAS;

    shape dims = {.rank = take_fixed(self)};
    for (int32_t axis = 0; axis < dims.rank; axis++)
        dims.axes[axis] = specialize_0_and_1(take(self));
    unify_with_earlier_inputs(self->tracer, earlier, &dims);
    shape_check(&dims);

    taken->layout = row_major_layout(&dims);
    if (take_fixed(self))
        for (int32_t axis = 0; axis < dims.rank; axis++)
            taken->layout.strides[axis] = specialize_0_and_1(take(self));
    return dims;
}

static node *take_elements(key_reader *self, tn_dtype dtype, const shape *dims) {
    int64_t count = specialize_shape(dims);
    dim *elements = NEW(self->tracer->memory, dim, count);
    for (int64_t i = 0; i < count; i++)
        elements[i] = take(self);
    return folded_words(self->tracer, dtype, dims, elements);
}

void trace_source(trace *tracer, const graph_source *source, const run_key *key) {
    tracer->input_count = source->input_count;
    tracer->output_count = source->output_count;
    tracer->inputs = NEW(tracer->memory, graph_argument, source->input_count);
    tracer->outputs = NEW(tracer->memory, graph_argument, source->output_count);
    node **inputs = NEW(tracer->memory, node *, source->input_count);
    node **outputs = NEW(tracer->memory, node *, source->output_count);

    key_reader reader = {tracer, key, 0};
    for (int32_t i = 0; i < source->input_count; i++) {
        shape dims = take_tensor(&reader, &tracer->inputs[i], i);
        if (source->inputs[i].decides_shape) {
            inputs[i] = take_elements(&reader, source->inputs[i].dtype, &dims);
        } else {
            inputs[i] = add_node(tracer, INPUT, source->inputs[i].dtype, &dims, (node_list){0});
            inputs[i]->input_index = i;
        }
        tracer->inputs[i].value = inputs[i];
    }

    source->trace(source, tracer, inputs, outputs);
    for (int32_t i = 0; i < source->output_count; i++)
        tracer->outputs[i].value = outputs[i];
}

void trace_outputs(trace *tracer, const run_key *key) {
    key_reader reader = {tracer, key, key->input_words};
    for (int32_t i = 0; i < tracer->output_count; i++) {
        const node *result = tracer->outputs[i].value;
        tn_dtype dtype = (tn_dtype)take_fixed(&reader);
        shape dims = take_tensor(&reader, &tracer->outputs[i], 0);
        if (dtype != result->dtype || !same_shape(&dims, &result->shape))
            invalid("output %d must be %s %s", i, tn_dtype_name(result->dtype), SHAPE_TEXT(&result->shape));
    }

    for (int32_t i = 0; i < tracer->input_count; i++) {
        int32_t alias = tracer->inputs[i].alias = take_fixed(&reader);
        if (alias >= 0)
            tracer->outputs[alias].alias = i;
    }
    tracer->full_devices = (device_set)take_fixed(&reader);
}
