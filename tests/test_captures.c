/* The API's captures. test_graph.c has their use by the graph library. */
#include "support.h"

typedef struct negation {
    tn_device device;
    tn_options options;
    tn_plan *plan;
    tn_tensor *x, *workspace;
} negation;

static negation on_small_device(const char *options) {
    assert_ok(reopen(text("[backend.small]\nlibrary = %s/tests/small_devices.so\ndevice = small\n%s",
                          build_folder(), options)));
    const tn_backend_info *info;
    assert_ok(tn_backend_load(context, "small", &info));

    negation made = {.device = info->device, .options = {.size = sizeof(tn_options)}};
    assert_ok(tn_tensor_create(context, made.device, TN_F32, 1, (int64_t[]){2}, &made.x));
    assert_ok(tn_tensor_copy(context, F32(1, 2), made.x, NULL));
    call what = {"neg", {made.x}};
    tn_request request = request_of(&what, (const tn_tensor *const *)&made.x, 1);
    assert_ok(tn_prepare(context, &request, NULL, &made.plan));

    int64_t bytes = (int64_t)tn_plan_workspace_size(made.plan);
    assert_ok(tn_tensor_create(context, made.device, TN_U8, 1, &bytes, &made.workspace));
    made.options.workspace = made.workspace->data;
    made.options.workspace_size = (uint64_t)bytes;
    return made;
}

static negation with_stream(const char *options) {
    setenv("SMALL_REPLAYS", "1", 1);
    negation made = on_small_device(options);
    assert_ok(tn_stream_create(context, made.device, &made.options.stream));
    return made;
}

static void finish(negation *work) {
    tn_plan_destroy(work->plan);
    tn_tensor_destroy(work->x);
    tn_tensor_destroy(work->workspace);
    if (work->options.stream)
        assert_ok(tn_stream_destroy(context, work->device, work->options.stream));
}

static tn_status negate(void *user) {
    negation *work = user;
    const tn_tensor *x = work->x;
    return tn_plan_run_tensors(work->plan, NULL, &x, &x, &work->options);
}

static tn_status give_up(void *user) {
    negate(user);
    return tn_plan_run(NULL, NULL, NULL, NULL);
}

static tn_status capture_of(negation *work, tn_status (*enqueue)(void *user), tn_capture **capture) {
    return tn_capture_create(context, work->device, work->options.stream, enqueue, work, capture);
}

static const tn_tensor *fetched(const negation *work) {
    tn_tensor *values = F32(0, 0);
    assert_ok(tn_tensor_copy(context, work->x, values, work->options.stream));
    return values;
}

TEST(captured_work_runs_only_when_it_is_replayed) {
    negation work = with_stream("");
    assert_true(tn_plan_can_capture(work.plan));
    tn_capture *capture;
    assert_ok(capture_of(&work, negate, &capture));
    assert_values(fetched(&work), 1, 2);

    assert_ok(tn_capture_replay(capture, work.options.stream));
    assert_values(fetched(&work), -1, -2);
    assert_ok(tn_tensor_copy(context, F32(3, 4), work.x, NULL));
    assert_ok(tn_capture_replay(capture, NULL));
    assert_values(fetched(&work), -3, -4);
    tn_capture_destroy(capture);
    finish(&work);
}

TEST(a_failed_capture_leaves_the_stream_usable) {
    negation work = with_stream("option.no_capture = neg\n");
    tn_capture *capture;
    assert_error(capture_of(&work, negate, &capture), TN_UNSUPPORTED, "it cannot capture neg");
    assert_error(capture_of(&work, give_up, &capture), TN_INVALID_ARGUMENT, "NULL");
    assert_null(capture);

    assert_ok(negate(&work));
    assert_values(fetched(&work), -1, -2);
    finish(&work);
}

TEST(what_cannot_be_captured_is_refused) {
    negation work = on_small_device("");
    tn_capture *capture;
    assert_false(tn_plan_can_capture(work.plan));
    assert_error(capture_of(&work, negate, &capture), TN_UNSUPPORTED, "cannot capture work");
    finish(&work);

    work = with_stream("");
    assert_error(tn_capture_create(context, work.device, NULL, negate, &work, &capture), TN_INVALID_ARGUMENT,
                 "the default stream cannot be captured");
    work.options.workspace = NULL;
    assert_error(capture_of(&work, negate, &capture), TN_INVALID_ARGUMENT,
                 "needs a workspace of the caller's");
    finish(&work);

    work = with_stream("[tenon]\nverify = fail\n");
    assert_false(tn_plan_can_capture(work.plan));
    finish(&work);
}

TEST(a_misaligned_operand_is_refused) {
    setenv("SMALL_ALIGNMENT", "64", 1);
    negation work = with_stream("");
    tn_capture *capture;
    work.x->byte_offset = sizeof(float);
    assert_error(capture_of(&work, negate, &capture), TN_INVALID_ARGUMENT, "aligned to 64 bytes");
    work.x->byte_offset = 0;
    finish(&work);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(what_cannot_be_captured_is_refused), CASE(captured_work_runs_only_when_it_is_replayed),
        CASE(a_failed_capture_leaves_the_stream_usable), CASE(a_misaligned_operand_is_refused)};
    return run_once("captures", tests, COUNT_OF(tests));
}
